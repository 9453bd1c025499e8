// Stands in for Bionic's header; system.cpp defines the function.
#pragma once

#define PROP_VALUE_MAX 92

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __system_property_get(const char* name, char* value);
