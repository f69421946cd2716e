// cpp-httplib, which only the mock servers use, with the options that Debian built it with.
#pragma once

#define CPPHTTPLIB_OPENSSL_SUPPORT 1
#define CPPHTTPLIB_ZLIB_SUPPORT 1
#define CPPHTTPLIB_BROTLI_SUPPORT 1

#include <httplib.h>
