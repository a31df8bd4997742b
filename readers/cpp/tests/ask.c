/* Answers questions about graphs through gformat.h, so that a script can test the C interface under sanitizers.
 *
 * A question is a word from the table at the end, then its arguments. A text is an "x" and its bytes in hexadecimal.
 * The answer is one line: "0" and the results, or another status and the message. `open`, `nodes`, `edges`, `column`
 * and `weights` also choose what later questions are about. Outputs have exactly the size that the header asks for,
 * so that ASan sees a write past them. */
#include <gformat.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gformat_graph* graph;
static const gformat_nodes* nodes;
static const gformat_edges* edges;
static const gformat_column* column;
static const gformat_column* const* columns; /* of the node type or layout that was chosen last */

static void expect(int condition) {
    if (!condition) {
        fputs("gf-ask: a malformed question, or a call that cannot fail did\n", stderr);
        abort();
    }
}

static void* allocate(size_t size) {
    void* memory = malloc(size == 0 ? 1 : size);
    expect(memory != NULL);
    return memory;
}

static uint64_t read_number(void) {
    uint64_t number = 0;
    expect(scanf("%" SCNu64, &number) == 1);
    return number;
}

/* It lasts until the next call. */
static gformat_text read_text(void) {
    static char word[65536];
    static char text[32768];
    expect(scanf("%65535s", word) == 1 && word[0] == 'x');
    const size_t size = strlen(word) / 2;
    for (size_t i = 0; i < size; ++i) {
        const char digits[] = {word[2 * i + 1], word[2 * i + 2], '\0'};
        text[i] = (char)strtol(digits, NULL, 16);
    }
    text[size] = '\0';
    return (gformat_text){text, size};
}

static void put_number(uint64_t number) { printf(" %" PRIu64, number); }

static void put_bytes(const void* bytes, size_t size) {
    printf(" x");
    for (size_t i = 0; i < size; ++i) {
        printf("%02x", ((const unsigned char*)bytes)[i]);
    }
}

static void put_text(gformat_text text) {
    expect(text.data[text.size] == '\0');
    put_bytes(text.data, text.size);
}

/* Starts the answer, and returns whether results are to follow. */
static int succeeded(gformat_status status) {
    printf("%d", (int)status);
    if (status != GFORMAT_OK) {
        printf(" %s", gformat_error_message());
    }
    return status == GFORMAT_OK;
}

static gformat_graph_info graph_info(void) {
    gformat_graph_info info;
    expect(gformat_describe_graph(graph, &info) == GFORMAT_OK);
    return info;
}

static gformat_nodes_info nodes_info(const gformat_nodes* type) {
    gformat_nodes_info info;
    expect(gformat_describe_nodes(type, &info) == GFORMAT_OK);
    return info;
}

static gformat_edges_info edges_info(void) {
    gformat_edges_info info;
    expect(gformat_describe_edges(edges, &info) == GFORMAT_OK);
    return info;
}

static gformat_column_info column_info(void) {
    gformat_column_info info;
    expect(gformat_describe_column(column, &info) == GFORMAT_OK);
    return info;
}

/* Opens and validates. */
static void ask_open(void) {
    gformat_close(graph);
    gformat_status status = gformat_open(read_text().data, &graph);
    if (status == GFORMAT_OK) {
        status = gformat_validate(graph);
    }
    if (succeeded(status)) {
        put_number(graph_info().num_node_types);
        put_number(graph_info().num_layouts);
    }
}

static void describe_nodes(void) {
    const gformat_nodes_info info = nodes_info(nodes);
    columns = info.columns;
    succeeded(GFORMAT_OK);
    put_text(info.name);
    put_number(info.num_nodes);
    put_number(info.num_retired);
    put_number(info.num_columns);
}

static void ask_nodes(void) {
    nodes = graph_info().node_types[read_number()];
    describe_nodes();
}

static void ask_graphs(void) {
    const gformat_status status = gformat_get_graphs(graph, &nodes);
    if (status == GFORMAT_OK) {
        describe_nodes();
    } else {
        succeeded(status);
    }
}

static void ask_nodes_of(void) {
    uint64_t first = 0;
    uint64_t end = 0;
    if (succeeded(gformat_nodes_of(nodes, read_number(), &first, &end))) {
        put_number(first);
        put_number(end);
    }
}

static void ask_edges(void) {
    edges = graph_info().layouts[read_number()];
    const gformat_edges_info info = edges_info();
    columns = info.columns;
    succeeded(GFORMAT_OK);
    put_text(nodes_info(info.src).name);
    put_text(info.name);
    put_text(nodes_info(info.dst).name);
    put_number(info.num_edges);
    put_number((uint64_t)info.direction);
    put_number((uint64_t)info.has_edge_ids);
    put_number(info.weights != NULL);
    put_number(info.num_columns);
}

static void describe_column(void) {
    const gformat_column_info info = column_info();
    gformat_kind kind = 0;
    succeeded(gformat_column_kind(column, &kind));
    put_text(info.name);
    put_text(info.time_unit);
    put_number((uint64_t)kind);
    put_number((uint64_t)info.dtype);
    put_number((uint64_t)info.has_labels);
    put_number(info.row_size);
    for (size_t i = 0; i < info.num_dims; ++i) {
        put_number(info.dims[i]);
    }
}

static void ask_column(void) {
    column = columns[read_number()];
    describe_column();
}

static void ask_weights(void) {
    column = edges_info().weights;
    describe_column();
}

static void ask_node_time(void) {
    if (succeeded(gformat_get_node_time(nodes, &column))) {
        put_text(column_info().name);
    }
}

static void ask_edge_time(void) {
    if (succeeded(gformat_get_edge_time(edges, &column))) {
        put_text(column_info().name);
    }
}

/* Gives the number of a layout. */
static void ask_reverse(void) {
    const gformat_edges* reverse = NULL;
    if (succeeded(gformat_get_reverse(edges, (gformat_direction)read_number(), &reverse))) {
        size_t number = 0;
        while (graph_info().layouts[number] != reverse) {
            ++number;
        }
        put_number(number);
    }
}

static void ask_find(void) {
    const gformat_text id = read_text();
    uint64_t node = 0;
    if (succeeded(gformat_find(nodes, id.data, id.size, &node))) {
        put_number(node);
    }
}

static void ask_gather(void) {
    const size_t count = read_number();
    uint64_t* wanted = allocate(count * sizeof *wanted);
    for (size_t i = 0; i < count; ++i) {
        wanted[i] = read_number();
    }
    const gformat_column_info info = column_info();
    const size_t size = count * info.row_size;
    void* out = allocate(size);
    if (succeeded(gformat_gather(column, wanted, count, info.dtype, out, size))) {
        put_bytes(out, size);
    }
    free(out);
    free(wanted);
}

static void ask_degree(void) {
    uint64_t degree = 0;
    if (succeeded(gformat_degree(edges, read_number(), &degree))) {
        put_number(degree);
    }
}

typedef gformat_status numbers_call(const gformat_edges*, uint64_t, uint64_t, size_t, uint64_t*);

static void ask_numbers(numbers_call* call) {
    const uint64_t node = read_number();
    const uint64_t first = read_number();
    const size_t count = read_number();
    uint64_t* out = allocate(count * sizeof *out);
    if (succeeded(call(edges, node, first, count, out))) {
        for (size_t i = 0; i < count; ++i) {
            put_number(out[i]);
        }
    }
    free(out);
}

static void ask_neighbors(void) { ask_numbers(gformat_neighbors); }
static void ask_edge_ids(void) { ask_numbers(gformat_edge_ids); }

static void ask_edge_data(void) {
    const uint64_t node = read_number();
    const uint64_t first = read_number();
    const size_t count = read_number();
    const gformat_column_info info = column_info();
    const size_t size = count * info.row_size;
    void* out = allocate(size);
    if (succeeded(gformat_edge_data(column, node, first, count, info.dtype, out, size))) {
        put_bytes(out, size);
    }
    free(out);
}

/* One of the calls under "Texts and bytes", with the argument that says which text. */
typedef gformat_status sized_call(const void* argument, char* out, size_t out_size, size_t* size);

/* Asks for the size first, and then for the bytes. */
static void ask_sized(sized_call* call, const void* argument) {
    size_t size = 0;
    gformat_status status = call(argument, NULL, 0, &size);
    char* out = allocate(size);
    if (status == GFORMAT_OK) {
        status = call(argument, out, size, &size);
    }
    if (succeeded(status)) {
        put_bytes(out, size);
    }
    free(out);
}

static gformat_status call_id(const void* node, char* out, size_t out_size, size_t* size) {
    return gformat_id(nodes, *(const uint64_t*)node, out, out_size, size);
}

static gformat_status call_node_value(const void* node, char* out, size_t out_size, size_t* size) {
    return gformat_node_value(column, *(const uint64_t*)node, column_info().dtype, out, out_size, size);
}

static gformat_status call_edge_value(const void* node_and_edge, char* out, size_t out_size, size_t* size) {
    const uint64_t* numbers = node_and_edge;
    return gformat_edge_value(column, numbers[0], numbers[1], column_info().dtype, out, out_size, size);
}

static gformat_status call_labels(const void* labelled, char* out, size_t out_size, size_t* size) {
    return gformat_labels(labelled, out, out_size, size);
}

static gformat_status call_metadata(const void* key, char* out, size_t out_size, size_t* size) {
    return gformat_metadata(graph, key, out, out_size, size);
}

static gformat_status call_blob(const void* name, char* out, size_t out_size, size_t* size) {
    return gformat_blob(graph, name, out, out_size, size);
}

static void ask_id(void) {
    const uint64_t node = read_number();
    ask_sized(call_id, &node);
}

static void ask_node_value(void) {
    const uint64_t node = read_number();
    ask_sized(call_node_value, &node);
}

static void ask_edge_value(void) {
    uint64_t node_and_edge[2];
    node_and_edge[0] = read_number();
    node_and_edge[1] = read_number();
    ask_sized(call_edge_value, node_and_edge);
}

static void ask_labels(void) { ask_sized(call_labels, column); }
static void ask_metadata(void) { ask_sized(call_metadata, read_text().data); }
static void ask_blob(void) { ask_sized(call_blob, read_text().data); }

static const struct {
    const char* word;
    void (*answer)(void);
} questions[] = {
    {"open", ask_open},             /* PATH */
    {"nodes", ask_nodes},           /* NUMBER */
    {"edges", ask_edges},           /* NUMBER */
    {"column", ask_column},         /* NUMBER */
    {"weights", ask_weights},       /* no arguments */
    {"labels", ask_labels},         /* no arguments */
    {"id", ask_id},                 /* NODE */
    {"find", ask_find},             /* ID */
    {"gather", ask_gather},         /* COUNT NODE... */
    {"degree", ask_degree},         /* NODE */
    {"neighbors", ask_neighbors},   /* NODE FIRST COUNT */
    {"edge_ids", ask_edge_ids},     /* NODE FIRST COUNT */
    {"edge_data", ask_edge_data},   /* NODE FIRST COUNT */
    {"node_value", ask_node_value}, /* NODE */
    {"edge_value", ask_edge_value}, /* NODE EDGE */
    {"node_time", ask_node_time},   /* no arguments */
    {"edge_time", ask_edge_time},   /* no arguments */
    {"reverse", ask_reverse},       /* DIRECTION */
    {"graphs", ask_graphs},         /* no arguments */
    {"nodes_of", ask_nodes_of},     /* GRAPH */
    {"metadata", ask_metadata},     /* KEY */
    {"blob", ask_blob},             /* NAME */
};

int main(void) {
    char word[16];
    while (scanf("%15s", word) == 1) {
        size_t i = 0;
        while (strcmp(word, questions[i].word) != 0) {
            ++i;
            expect(i < sizeof questions / sizeof questions[0]);
        }
        questions[i].answer();
        putchar('\n');
    }
    gformat_close(graph);
    return 0;
}
