#include <exception>

#include "exchange.h"
#include "parser.h"

int main(int argc, char** argv) try {
  return orphan::ctl::orphanctl({argv + (argc > 0 ? 1 : 0), argv + argc});
} catch (const std::exception& error) {
  orphan::ctl::complain(error.what());
  return 1;
}
