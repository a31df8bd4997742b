// Runs every test case.
#include <ctime>
#include <exception>
#include <iostream>

#include "harness.hpp"

int main() {
    int failed = 0;
    for (const auto& [name, run] : gformat::test::cases()) {
        try {
            const std::clock_t start = std::clock();
            run();
            std::cout << "ok   " << name << " (" << (std::clock() - start) * 1000 / CLOCKS_PER_SEC << " ms)\n";
        } catch (const std::exception& error) {
            std::cout << "FAIL " << name << ": " << error.what() << '\n';
            ++failed;
        }
    }
    return failed > 0 || gformat::test::cases().empty() ? 1 : 0;
}
