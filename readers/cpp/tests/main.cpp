// Runs every test case.
#include <exception>
#include <iostream>

#include "harness.hpp"

int main() {
    int failed = 0;
    for (const auto& [name, run] : gformat::test::cases()) {
        try {
            run();
            std::cout << "ok   " << name << '\n';
        } catch (const std::exception& error) {
            std::cout << "FAIL " << name << ": " << error.what() << '\n';
            ++failed;
        }
    }
    return failed > 0 || gformat::test::cases().empty() ? 1 : 0;
}
