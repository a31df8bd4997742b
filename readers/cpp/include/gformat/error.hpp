// The exception that the library throws.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gformat {

class Error : public std::runtime_error {
public:
    enum class Kind {
        Invalid,     // The file breaks the rule that rule() names.
        Unsupported, // A dtype, codec or kind of id map that this reader does not know.
        NotStored,   // The file does not hold what was asked for.
        Limit,       // The call needs more memory than Options::memory_limit.
        Usage,       // A wrong item type, an index out of range, or a view of a compressed array.
        Io,          // The file cannot be opened or mapped, or the files are not the parts of one graph.
        NotFound,    // The graph has no node type, relation, layout or column of that name.
    };

    Error(Kind kind, const std::string& message, const char* rule = "")
        : std::runtime_error(message), kind_(kind), rule_(rule) {}

    [[nodiscard]] Kind kind() const noexcept { return kind_; }

    /// The id of a rule in spec.md, such as "G3". Empty unless the kind is Invalid.
    [[nodiscard]] std::string_view rule() const noexcept { return rule_; }

private:
    Kind kind_;
    const char* rule_;
};

namespace detail {

/// Text from outside the program. A message shows it quoted, cut short and in printable ASCII.
struct Quoted {
    std::string_view text;
};

inline void append(std::string& message, const char* literal) { message += literal; }

inline void append(std::string& message, std::integral auto number) { message += std::to_string(number); }

inline void append(std::string& message, Quoted quoted) {
    constexpr std::size_t longest = 200;
    constexpr std::string_view digits = "0123456789abcdef";
    message += '"';
    for (const char letter : quoted.text.substr(0, longest)) {
        const auto byte = static_cast<unsigned char>(letter);
        // A bracket is escaped so that a name cannot pass for a rule id.
        if (byte < 0x20 || byte > 0x7E || letter == '"' || letter == '\\' || letter == '[') {
            message += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
        } else {
            message += letter;
        }
    }
    message += quoted.text.size() > longest ? "\"..." : "\"";
}

template <class... Parts> [[noreturn]] void fail(Error::Kind kind, Parts... parts) {
    std::string message;
    (append(message, parts), ...);
    throw Error(kind, message);
}

template <class... Parts> [[noreturn]] void refuse(const char* rule, Parts... parts) {
    std::string message = std::string("[") + rule + "] ";
    (append(message, parts), ...);
    throw Error(Error::Kind::Invalid, message, rule);
}

/// Refuses the file under `rule` unless the condition holds. The message is built only then.
template <class... Parts> void require(bool condition, const char* rule, Parts... parts) {
    if (!condition) {
        refuse(rule, parts...);
    }
}

} // namespace detail
} // namespace gformat
