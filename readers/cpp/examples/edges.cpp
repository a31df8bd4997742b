#include <gformat/reader.hpp>
#include <iostream>

int main(int argc, char** argv) {
    const auto file = gformat::File::open(argc > 1 ? argv[1] : "graph.gf");
    const gformat::Layout& layout = file.graph().relations.at(0).layout();
    const auto indices = file.array(layout.indices, 0).view<std::int32_t>(); // a span into the map
    std::cout << "partition 0 has " << indices.size() << " edges\n";
    file.for_each_edge(layout, 0, [](auto src, auto dst) { std::cout << src << " -> " << dst << '\n'; });
}
