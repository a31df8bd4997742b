#include <gformat/reader.hpp>
#include <iostream>

int main(int argc, char** argv) {
    const auto file = gformat::File::open(argc > 1 ? argv[1] : "graph.gf"); // or a folder of parts
    const gformat::NodeType& nodes = file.graph().node_types.at(0);
    const gformat::Layout& in_edges = file.graph().relations.at(0).in_edges();

    const gformat::Row row = file.row(in_edges, file.find(nodes, "apple").value());
    const auto sources = row.neighbors();
    const auto weights = row.weights<float>();
    for (std::size_t i = 0; i < row.size(); ++i) {
        std::cout << file.id(nodes, sources[i]) << ' ' << weights[i] << '\n';
    }
    std::cout << file.gather<float>(nodes.column("x"), sources).size() << " features\n";
}
