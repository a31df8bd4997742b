// gf-dump: validates a file, then prints its edges or its content. conformance/README.md has the protocol.
#include <charconv>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/reader.hpp>

#include "json.hpp"

namespace {

constexpr int exit_invalid = 1;
constexpr int exit_other = 2;

constexpr std::string_view usage = R"(usage: gf-dump [--json] [--memory-limit BYTES] FILE

Checks a gformat file or a folder of parts against every rule, then prints "source destination" for each edge.

  --json                print the whole content instead
  --memory-limit BYTES  for decoding and validation (default: 1 GiB or 32 times the file, whichever is more)

Exits with 1 if the file breaks a rule, and with 2 on any other failure.
)";

struct Arguments {
    std::string_view path;
    bool json = false;
    gformat::Options options;
};

std::optional<std::uint64_t> parse_number(std::string_view text) {
    std::uint64_t number = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, number);
    if (result.ec != std::errc() || result.ptr != end) {
        return std::nullopt;
    }
    return number;
}

std::optional<Arguments> parse(std::span<const std::string_view> words) {
    Arguments arguments;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (words[i] == "--json") {
            arguments.json = true;
        } else if (words[i] == "--memory-limit" && i + 1 < words.size()) {
            ++i;
            arguments.options.memory_limit = parse_number(words[i]);
            if (!arguments.options.memory_limit) {
                return std::nullopt;
            }
        } else if (words[i].starts_with('-') || !arguments.path.empty()) {
            return std::nullopt;
        } else {
            arguments.path = words[i];
        }
    }
    return arguments.path.empty() ? std::nullopt : std::optional(arguments);
}

void print_edges(const gformat::File& file) {
    const gformat::Graph& graph = file.graph();
    for (const gformat::Relation& relation : graph.relations) {
        for (const std::size_t p : relation.layout().partitions.listed()) {
            if (graph.present[p] != 0) {
                file.for_each_edge(relation.layout(), p, [](std::uint64_t source, std::uint64_t destination) {
                    std::cout << source << ' ' << destination << '\n';
                });
            }
        }
    }
}

int run(std::span<const std::string_view> words) {
    if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) {
        std::cout << usage;
        return 0;
    }
    const auto arguments = parse(words);
    if (!arguments) {
        std::cerr << usage;
        return exit_other;
    }
    const auto file = gformat::File::open(arguments->path, arguments->options);
    file.validate();
    if (arguments->json) {
        gformat::dump::JsonPrinter(file, std::cout).print();
    } else {
        print_edges(file);
    }
    if (!std::cout.flush()) {
        std::cerr << "gf-dump: cannot write the output\n";
        return exit_other;
    }
    return 0;
}

} // namespace

int main(int argc, char** argv) {
    std::ios::sync_with_stdio(false);
    try {
        return run(std::vector<std::string_view>(argv + 1, argv + argc));
    } catch (const gformat::Error& error) {
        std::cerr << "gf-dump: " << error.what();
        if (error.kind() == gformat::Error::Kind::Limit) {
            std::cerr << "; raise it with --memory-limit";
        }
        std::cerr << '\n';
        return error.kind() == gformat::Error::Kind::Invalid ? exit_invalid : exit_other;
    } catch (const std::exception& error) {
        std::cerr << "gf-dump: " << error.what() << '\n';
        return exit_other;
    }
}
