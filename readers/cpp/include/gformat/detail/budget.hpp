// A cap on the memory that one step of reading may allocate.
#pragma once

#include <cstdint>

#include <gformat/error.hpp>

namespace gformat::detail {

/// A small file can decode to a huge one, so each allocation whose size comes from the data is paid for here first.
/// Nothing is given back: a step whose memory ends with it works on a copy of the budget.
class Budget {
public:
    explicit Budget(std::uint64_t limit) : limit_(limit), left_(limit) {}

    void take(std::uint64_t count, std::uint64_t bytes_each) {
        if (bytes_each != 0 && count > left_ / bytes_each) {
            fail(Error::Kind::Limit, "this needs more than the memory limit of ", limit_, " bytes");
        }
        left_ -= count * bytes_each;
    }

private:
    std::uint64_t limit_;
    std::uint64_t left_;
};

} // namespace gformat::detail
