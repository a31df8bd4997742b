// The libFuzzer target. The mutator repairs the checksums, so each input and each finding is an ordinary .gf file.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>

#include "exercise.hpp"
#include "repair.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

using gformat::detail::fits;
using gformat::detail::Slot;
using gformat::detail::slot_a_offset;
using gformat::detail::slot_b_offset;
using gformat::fuzz::Buffer;

class Mutator {
public:
    explicit Mutator(unsigned seed) : random_(seed) {}

    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
    bool one_in(std::uint64_t chances) { return below(chances) == 0; }

    /// Keeps the file's size and changes one place. Most of a small file is preamble and padding, which this avoids.
    void mutate(Buffer file) {
        const auto slot = gformat::detail::load<Slot>(file, slot_a_offset);
        const Buffer header = gformat::fuzz::header_bytes(file, slot);
        const auto segments = gformat::fuzz::segments_in(header);
        if (header.empty() || one_in(20)) {
            change(file.subspan(slot_a_offset, sizeof(Slot)));
            if (one_in(2)) {
                gformat::fuzz::put(file, slot_b_offset, gformat::detail::load<Slot>(file, slot_a_offset));
            }
        } else if (segments.empty() || below(5) < 3) {
            change(header);
        } else {
            change_segment(file, segments[below(segments.size())]);
        }
    }

private:
    void change_segment(Buffer file, gformat::schema::Segment segment) {
        std::uint64_t offset = segment.offset();
        std::uint64_t size = segment.size();
        if (one_in(8)) {
            offset = segment.table_offset();
            size = 2 * gformat::detail::block_entry_size;
        }
        const bool lies_inside = size > 0 && fits(offset, size, file.size());
        change(lies_inside ? file.subspan(offset, size) : file);
    }

    void change(Buffer region) {
        const std::uint64_t width = std::min<std::uint64_t>(1ULL << below(7), region.size());
        const Buffer window = region.subspan(below(region.size() / width) * width, width);
        LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(window.data()), width, width);
    }

    std::mt19937_64 random_;
};

/// A part from the suite. The mutants of its sibling parts join with it until a mutation shows.
class Partner {
public:
    explicit Partner(const char* path) : part_(gformat::detail::map_file(path)) {
        const auto file = gformat::File::from_bytes(part_.bytes);
        graph_id_ = file.graph().graph_id;
    }

    void join(std::span<const std::byte> mutant) const {
        if (gformat::detail::as_text(mutant).find(graph_id_) != std::string_view::npos) {
            gformat::fuzz::exercise_parts(mutant, part_.bytes);
            gformat::fuzz::exercise_parts(part_.bytes, mutant);
        }
    }

private:
    gformat::detail::Mapping part_;
    std::string graph_id_;
};

} // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
    Mutator mutator(seed);
    if (size < gformat::detail::preamble_size || mutator.one_in(50)) {
        size = LLVMFuzzerMutate(data, size, max_size);
    } else {
        for (std::uint64_t changes = 1 + mutator.below(2); changes > 0; --changes) {
            mutator.mutate(std::as_writable_bytes(std::span(data, size)));
        }
    }
    // Now and then the checksums stay wrong, for the sake of their own checks.
    if (!mutator.one_in(50)) {
        gformat::fuzz::repair(std::as_writable_bytes(std::span(data, size)));
    }
    return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const auto bytes = std::as_bytes(std::span(data, size));
    gformat::fuzz::exercise(bytes);
    static const Partner plain(GFORMAT_CONFORMANCE "/valid/part-second.gf");
    static const Partner with_features(GFORMAT_CONFORMANCE "/valid/features-part-rest.gf");
    plain.join(bytes);
    with_features.join(bytes);
    return 0;
}
