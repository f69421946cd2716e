// What most tests include; see tools/make/precompiled.mk.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common.h"
