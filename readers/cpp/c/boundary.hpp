// Where C meets C++: pointers are checked on the way in, and exceptions become a status on the way out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <span>
#include <string_view>

#include <gformat.h>
#include <gformat/error.hpp>

namespace gformat::c {

/// Of a fixed size, so that running out of memory can be reported too.
inline thread_local std::array<char, 2048> last_message{};

inline gformat_status report(gformat_status status, std::string_view message) noexcept {
    const std::size_t size = message.copy(last_message.data(), last_message.size() - 1);
    last_message[size] = '\0';
    return status;
}

inline gformat_status status_of(Error::Kind kind) {
    switch (kind) {
    case Error::Kind::Invalid:
        return GFORMAT_INVALID;
    case Error::Kind::Unsupported:
        return GFORMAT_UNSUPPORTED;
    case Error::Kind::NotStored:
        return GFORMAT_NOT_STORED;
    case Error::Kind::NotFound:
        return GFORMAT_NOT_FOUND;
    case Error::Kind::Limit:
        return GFORMAT_LIMIT;
    case Error::Kind::Usage:
        return GFORMAT_USAGE;
    case Error::Kind::Io:
        return GFORMAT_IO;
    }
    return GFORMAT_INTERNAL;
}

/// The status for the exception that is being handled.
inline gformat_status report_exception() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return report(status_of(error.kind()), error.what());
    } catch (const std::bad_alloc&) {
        return report(GFORMAT_LIMIT, "out of memory");
    } catch (const std::exception& error) {
        return report(GFORMAT_INTERNAL, error.what());
    } catch (...) {
        return report(GFORMAT_INTERNAL, "an unknown exception");
    }
}

/// Runs the body of a C function.
template <class Body> gformat_status guarded(Body body) noexcept {
    try {
        body();
        return GFORMAT_OK;
    } catch (...) {
        return report_exception();
    }
}

template <class T> T& given(T* pointer, const char* argument) {
    if (pointer == nullptr) {
        detail::fail(Error::Kind::Usage, "the argument `", argument, "` is null");
    }
    return *pointer;
}

template <class T> std::span<T> given(T* start, std::size_t count, const char* argument) {
    if (count == 0) {
        return {};
    }
    return {&given(start, argument), count};
}

inline std::string_view given_text(const char* text, const char* argument) { return &given(text, argument); }

} // namespace gformat::c
