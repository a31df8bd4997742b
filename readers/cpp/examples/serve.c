#include <gformat.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(gformat_status status) {
    if (status != GFORMAT_OK) {
        fprintf(stderr, "%s\n", gformat_error_message());
        exit(1);
    }
}

int main(int argc, char** argv) {
    const char* id = argc > 2 ? argv[2] : "apple";
    gformat_graph* graph;
    const gformat_nodes* nodes;
    const gformat_edges* edges;
    const gformat_column* x;
    check(gformat_open(argc > 1 ? argv[1] : "graph.gf", &graph)); /* or a folder of parts */
    check(gformat_get_nodes(graph, NULL, &nodes));
    check(gformat_get_edges(graph, NULL, NULL, NULL, GFORMAT_IN, &edges));
    check(gformat_get_node_column(nodes, "x", &x));

    uint64_t node, degree, sources[10];
    float features[10][2];
    check(gformat_find(nodes, id, strlen(id), &node));
    check(gformat_degree(edges, node, &degree));
    const size_t count = degree < 10 ? degree : 10;
    check(gformat_neighbors(edges, node, 0, count, sources));
    check(gformat_gather(x, sources, count, GFORMAT_FLOAT32, features, sizeof features));
    for (size_t i = 0; i < count; ++i) {
        printf("node %" PRIu64 ": x = %g, %g\n", sources[i], features[i][0], features[i][1]);
    }
    gformat_close(graph);
}
