// Declares test cases and checks. main.cpp runs them.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include <gformat/error.hpp>

namespace gformat::test {

/// A multimap, so that a name used in two files does not drop a case.
inline std::multimap<std::string, void (*)()>& cases() {
    static std::multimap<std::string, void (*)()> all;
    return all;
}

inline void check(bool condition, const char* text, const char* file, int line) {
    if (!condition) {
        throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": failed: " + text);
    }
}

/// The Error that a call throws.
template <class Call> Error error_of(Call call) {
    try {
        call();
    } catch (const Error& error) {
        return error;
    }
    throw std::logic_error("a call that should fail did not");
}

} // namespace gformat::test

#define TEST(name)                                                                                                     \
    static void name();                                                                                                \
    static const bool name##_listed = gformat::test::cases().emplace(#name, name)->second != nullptr;                  \
    static void name()

#define CHECK(...) gformat::test::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define ERROR_OF(...) gformat::test::error_of([&] { (void)(__VA_ARGS__); })
