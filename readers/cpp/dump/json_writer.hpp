// Writes JSON to a stream, and puts the commas in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string_view>

namespace gformat::dump {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

class JsonWriter {
public:
    explicit JsonWriter(std::ostream& out) : out_(out) {}

    /// Starts an object or a list.
    void open(char bracket) {
        value() << bracket;
        needs_comma_ = false;
    }

    void close(char bracket) {
        out_ << bracket;
        needs_comma_ = true;
    }

    void key(std::string_view name) {
        text(name);
        out_ << ':';
        needs_comma_ = false;
    }

    /// The stream, for the caller to write one value to.
    std::ostream& value() {
        if (needs_comma_) {
            out_ << ',';
        }
        needs_comma_ = true;
        return out_;
    }

    /// Escapes all control characters, also U+0080 to U+009F, which JSON allows but a terminal may obey.
    void text(std::string_view utf8) {
        value() << '"';
        for (std::size_t i = 0; i < utf8.size(); ++i) {
            const auto byte = static_cast<unsigned char>(utf8[i]);
            // In UTF-8 those are 0xC2 and then their own number. The text is valid, so a byte follows 0xC2.
            if (byte == 0xC2 && static_cast<unsigned char>(utf8[i + 1]) < 0xA0) {
                ++i;
                escape(static_cast<unsigned char>(utf8[i]));
            } else if (byte < 0x20 || byte == 0x7F || byte == '"' || byte == '\\') {
                escape(byte);
            } else {
                out_ << utf8[i];
            }
        }
        out_ << '"';
    }

private:
    void escape(unsigned char code) { out_ << "\\u00" << hex_digits[code / 16] << hex_digits[code % 16]; }

    std::ostream& out_;
    bool needs_comma_ = false;
};

} // namespace gformat::dump
