/* Answers requests from a gformat file or a SQLite database, for bench_serving.py.
 *
 * Usage: serving gformat|sqlite-rows|sqlite-blobs FILE REQUESTS
 *
 * A request is an original id. Its answer is the node's in-neighbours, their weights and the node's features, copied
 * to the caller's memory. A first pass hashes the answers and warms the caches, and a second pass is timed.
 */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <gformat.h>
#include <sqlite3.h>

enum { WIDTH = 128, MAX_DEGREE = 1 << 20, MAX_REQUESTS = 1 << 20, ID_SIZE = 32 };

static char requests[MAX_REQUESTS][ID_SIZE];

static struct {
    uint64_t degree;
    uint64_t neighbors[MAX_DEGREE];
    float weights[MAX_DEGREE];
    float features[WIDTH];
} answer;

static void expect(int condition, const char* what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* gformat */

static const gformat_nodes* nodes;
static const gformat_edges* edges;
static const gformat_column* weights;
static const gformat_column* features;

static void check(gformat_status status) {
    if (status != GFORMAT_OK) {
        expect(0, gformat_error_message());
    }
}

static void open_graph(const char* path) {
    gformat_graph* graph;
    gformat_edges_info info;
    const gformat_options options = {.cache_size = 1 << 30}; /* room for every decoded block */
    check(gformat_open_parts(&path, 1, &options, &graph));
    check(gformat_get_nodes(graph, NULL, &nodes));
    check(gformat_get_edges(graph, NULL, NULL, NULL, GFORMAT_IN, &edges));
    check(gformat_get_node_column(nodes, "x", &features));
    check(gformat_describe_edges(edges, &info));
    weights = info.weights;
}

static void answer_from_graph(const char* id) {
    uint64_t node;
    check(gformat_find(nodes, id, strlen(id), &node));
    check(gformat_degree(edges, node, &answer.degree));
    expect(answer.degree <= MAX_DEGREE, "the row fits");
    check(gformat_neighbors(edges, node, 0, answer.degree, answer.neighbors));
    check(gformat_edge_data(weights, node, 0, answer.degree, GFORMAT_FLOAT32, answer.weights, sizeof answer.weights));
    check(gformat_gather(features, &node, 1, GFORMAT_FLOAT32, answer.features, sizeof answer.features));
}

/* SQLite, at its fastest: mapped, without locks, in one transaction and with prepared statements. */

static sqlite3* database;
static sqlite3_stmt* node_query;
static sqlite3_stmt* edge_query;

static void open_database(const char* path) {
    const int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX;
    const char* settings = "PRAGMA mmap_size = 2000000000; PRAGMA locking_mode = EXCLUSIVE; BEGIN";
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    expect(sqlite3_open_v2(path, &database, flags, NULL) == SQLITE_OK, "the database opens");
    expect(sqlite3_exec(database, settings, NULL, NULL, NULL) == SQLITE_OK, settings);
}

static sqlite3_stmt* prepare(const char* query) {
    sqlite3_stmt* statement;
    expect(sqlite3_prepare_v2(database, query, -1, &statement, NULL) == SQLITE_OK, query);
    return statement;
}

static void find_node(const char* id) {
    sqlite3_reset(node_query);
    sqlite3_bind_text(node_query, 1, id, -1, SQLITE_STATIC);
    expect(sqlite3_step(node_query) == SQLITE_ROW, "the id is found");
}

/* Copies a column of the node that was found last, and returns its size. */
static size_t copy_blob(int column, void* out, size_t room) {
    const void* blob = sqlite3_column_blob(node_query, column);
    const size_t size = (size_t)sqlite3_column_bytes(node_query, column);
    expect(blob != NULL && size <= room, "the blob fits");
    memcpy(out, blob, size);
    return size;
}

static void answer_from_rows(const char* id) {
    find_node(id);
    copy_blob(0, answer.features, sizeof answer.features);
    sqlite3_reset(edge_query);
    sqlite3_bind_int64(edge_query, 1, sqlite3_column_int64(node_query, 1));
    for (answer.degree = 0; sqlite3_step(edge_query) == SQLITE_ROW; ++answer.degree) {
        expect(answer.degree < MAX_DEGREE, "the row fits");
        answer.neighbors[answer.degree] = (uint64_t)sqlite3_column_int64(edge_query, 0);
        answer.weights[answer.degree] = (float)sqlite3_column_double(edge_query, 1);
    }
}

static void answer_from_blobs(const char* id) {
    find_node(id);
    copy_blob(0, answer.features, sizeof answer.features);
    answer.degree = copy_blob(1, answer.neighbors, sizeof answer.neighbors) / sizeof(uint64_t);
    copy_blob(2, answer.weights, sizeof answer.weights);
}

/* Measuring */

typedef void (*Server)(const char* id);

static Server open_server(const char* kind, const char* path) {
    if (strcmp(kind, "gformat") == 0) {
        open_graph(path);
        return answer_from_graph;
    }
    open_database(path);
    if (strcmp(kind, "sqlite-rows") == 0) {
        node_query = prepare("SELECT x, node FROM nodes WHERE id = ?");
        edge_query = prepare("SELECT src, weight FROM edges WHERE dst = ? ORDER BY position");
        return answer_from_rows;
    }
    node_query = prepare("SELECT x, neighbors, weights FROM nodes WHERE id = ?");
    return answer_from_blobs;
}

static size_t read_requests(const char* path) {
    FILE* file = fopen(path, "r");
    expect(file != NULL, "the requests open");
    size_t count = 0;
    while (count < MAX_REQUESTS && fscanf(file, "%31s", requests[count]) == 1) {
        ++count;
    }
    fclose(file);
    return count;
}

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void* bytes, size_t size) {
    for (size_t i = 0; i < size; ++i) {
        hash = (hash ^ ((const unsigned char*)bytes)[i]) * 0x100000001B3U;
    }
    return hash;
}

/* The time that this process has run, so that other work on the machine counts for less. */
static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
    expect(argc == 4, "the arguments are KIND FILE REQUESTS");
    const Server serve = open_server(argv[1], argv[2]);
    const size_t count = read_requests(argv[3]);

    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < count; ++i) {
        serve(requests[i]);
        hash = hash_bytes(hash, answer.neighbors, answer.degree * sizeof(uint64_t));
        hash = hash_bytes(hash, answer.weights, answer.degree * sizeof(float));
        hash = hash_bytes(hash, answer.features, sizeof answer.features);
    }

    const double start = cpu_seconds();
    for (size_t i = 0; i < count; ++i) {
        serve(requests[i]);
    }
    const double seconds = (cpu_seconds() - start) / (double)count;
    printf("{\"seconds\": %.6e, \"hash\": \"%016" PRIx64 "\"}\n", seconds, hash);
    return 0;
}
