/* The C interface of the gformat reader, in C99. Link with -lgformat.
 *
 * Stability   While the library is libgformat.so.1, no function, struct or number here changes. Some may be added.
 * Errors      A call that fails returns a status other than GFORMAT_OK, and what it wrote to its outputs is not to be
 *             used. A null pointer is such a failure, except where a comment allows it or a size of 0 goes with it.
 * Handles     Every handle and gformat_text belongs to a graph, and lasts until gformat_close().
 * Threads     Any threads may use one graph at the same time, but for gformat_close().
 * Trust       No call leaves its bounds, whatever the file holds. Each block of the file is verified before its first
 *             use, so damage gives GFORMAT_INVALID and never a wrong value.
 */
#ifndef GFORMAT_H
#define GFORMAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef int32_t gformat_status;
enum {
    GFORMAT_OK = 0,
    GFORMAT_INVALID = 1,     /* The file breaks a rule. The message starts with its id, such as [G3]. */
    GFORMAT_UNSUPPORTED = 2, /* A dtype, codec, or kind of id or column that this reader does not know. */
    GFORMAT_NOT_STORED = 3,  /* The answer lies in a part or side file that is not open. */
    GFORMAT_NOT_FOUND = 4,   /* The graph has nothing of that id or name. */
    GFORMAT_LIMIT = 5,       /* The call needs more memory than the limit, or than there is. */
    GFORMAT_USAGE = 6,       /* A null pointer, a number out of range, a wrong dtype, or too small an output. */
    GFORMAT_IO = 7,          /* A file cannot be opened, or the files are not the parts of one graph. */
    GFORMAT_INTERNAL = 8     /* A fault of this library. */
};

/* Why this thread's last failed call failed, in printable ASCII. It lasts until the thread's next failure. */
const char* gformat_error_message(void);

/* Opening */

typedef struct gformat_graph gformat_graph;

/* 0 stands for the default. */
typedef struct gformat_options {
    uint64_t memory_limit; /* the bytes that one call may allocate: 1 GiB or 32 times the files, whichever is more */
    uint64_t cache_size;   /* the bytes to keep of decoded blocks, and again of indexes of ids: 256 MiB */
} gformat_options;

/* Maps a file, or the parts in a folder, and checks the structure. On failure, *graph is null. */
gformat_status gformat_open(const char* path, gformat_graph** graph);

/* The same for one or more files or folders, which are parts of one graph. `options` may be null. */
gformat_status gformat_open_parts(const char* const* paths, size_t count, const gformat_options* options,
                                  gformat_graph** graph);

/* The same for a file in memory, which starts at a multiple of 8, stays unchanged and outlasts the graph. */
gformat_status gformat_open_bytes(const void* bytes, size_t size, const gformat_options* options,
                                  gformat_graph** graph);

/* With 0, lookups no longer verify the blocks of arrays that are not compressed. */
gformat_status gformat_set_verify(gformat_graph* graph, int32_t verify);

/* Checks every checksum and invariant. It reads the whole graph. */
gformat_status gformat_validate(const gformat_graph* graph);

/* `graph` may be null. */
void gformat_close(gformat_graph* graph);

/* What a graph has */

typedef struct gformat_nodes gformat_nodes;   /* a node type */
typedef struct gformat_edges gformat_edges;   /* a relation in one direction */
typedef struct gformat_column gformat_column; /* node data, edge data or weights */

typedef int32_t gformat_direction;
enum {
    GFORMAT_IN = 0, /* a node's in-edges, from the CSC layout */
    GFORMAT_OUT = 1 /* its out-edges, from the CSR layout */
};

/* A column may have a dtype that is not listed. Reading it gives GFORMAT_UNSUPPORTED. */
typedef int32_t gformat_dtype;
enum {
    GFORMAT_BOOL = 0, /* one byte */
    GFORMAT_INT8 = 1,
    GFORMAT_UINT8 = 2,
    GFORMAT_INT16 = 3,
    GFORMAT_UINT16 = 4,
    GFORMAT_INT32 = 5,
    GFORMAT_UINT32 = 6,
    GFORMAT_INT64 = 7,
    GFORMAT_UINT64 = 8,
    GFORMAT_FLOAT16 = 9,
    GFORMAT_BFLOAT16 = 10,
    GFORMAT_FLOAT32 = 11,
    GFORMAT_FLOAT64 = 12
};

/* The rows of any kind but the first differ in length: the column is ragged. A kind that is not listed is ragged too,
 * and reading it gives GFORMAT_UNSUPPORTED. */
typedef int32_t gformat_kind;
enum {
    GFORMAT_FIXED = 0,
    GFORMAT_TEXT = 1,  /* UTF-8, as GFORMAT_UINT8; it may hold zero bytes */
    GFORMAT_BYTES = 2, /* as GFORMAT_UINT8 */
    GFORMAT_LIST = 3   /* any number of values, each of which gformat_column_info describes as if it were a row */
};

/* UTF-8. A zero byte follows it, which `size` does not count. */
typedef struct gformat_text {
    const char* data;
    size_t size;
} gformat_text;

typedef struct gformat_graph_info {
    size_t num_node_types;
    const gformat_nodes* const* node_types;
    size_t num_layouts;
    const gformat_edges* const* layouts; /* relation by relation, in each direction that is stored */
} gformat_graph_info;

typedef struct gformat_nodes_info {
    gformat_text name;
    uint64_t num_nodes;
    uint64_t num_retired; /* deleted nodes, whose numbers stay taken: they have no id, no edges and no data */
    size_t num_columns;
    const gformat_column* const* columns;
} gformat_nodes_info;

typedef struct gformat_edges_info {
    gformat_text name;
    const gformat_nodes* src;
    const gformat_nodes* dst;
    uint64_t num_edges;
    gformat_direction direction;
    int32_t has_edge_ids;
    const gformat_column* weights; /* null if there are none */
    size_t num_columns;
    const gformat_column* const* columns;
} gformat_edges_info;

typedef struct gformat_column_info {
    gformat_text name;      /* empty for weights */
    gformat_text time_unit; /* "s", "ms", "us" or "ns" where the values count from 1970-01-01 UTC; else empty */
    gformat_dtype dtype;    /* GFORMAT_FLOAT32 for quantized data, which reads as floats */
    int32_t has_labels;
    size_t num_dims; /* of one node's or edge's row; 0 where that is one value */
    const uint64_t* dims;
    uint64_t row_size; /* in bytes */
} gformat_column_info;

gformat_status gformat_describe_graph(const gformat_graph* graph, gformat_graph_info* info);
gformat_status gformat_describe_nodes(const gformat_nodes* nodes, gformat_nodes_info* info);
gformat_status gformat_describe_edges(const gformat_edges* edges, gformat_edges_info* info);
gformat_status gformat_describe_column(const gformat_column* column, gformat_column_info* info);
gformat_status gformat_column_kind(const gformat_column* column, gformat_kind* kind);

/* In these two a null name matches any, and exactly one has to match. A homogeneous graph needs no names. */
gformat_status gformat_get_nodes(const gformat_graph* graph, const char* name, const gformat_nodes** nodes);
gformat_status gformat_get_edges(const gformat_graph* graph, const char* src, const char* name, const char* dst,
                                 gformat_direction direction, const gformat_edges** edges);

gformat_status gformat_get_node_column(const gformat_nodes* nodes, const char* name, const gformat_column** column);
gformat_status gformat_get_edge_column(const gformat_edges* edges, const char* name, const gformat_column** column);

/* What the writer declared. Where it declared nothing, these give GFORMAT_NOT_FOUND. */

/* The relation that holds the same edges the other way round, in a direction. A symmetric one is its own reverse. */
gformat_status gformat_get_reverse(const gformat_edges* edges, gformat_direction direction,
                                   const gformat_edges** reverse);

/* The column that holds the time at which each node or edge came to be. */
gformat_status gformat_get_node_time(const gformat_nodes* nodes, const gformat_column** column);
gformat_status gformat_get_edge_time(const gformat_edges* edges, const gformat_column** column);

/* A collection is many small graphs that are stored as one. For any other graph these give GFORMAT_NOT_FOUND. */

/* The small graphs, as if they were the nodes of one more type: it has their number, ids and data. */
gformat_status gformat_get_graphs(const gformat_graph* graph, const gformat_nodes** graphs);

/* The nodes that one of them has of a type: from *first up to, but without, *end. */
gformat_status gformat_nodes_of(const gformat_nodes* nodes, uint64_t graph_number, uint64_t* first, uint64_t* end);

/* Nodes, which are numbered from 0 within their type */

/* The node that has an original id. An integer id is spelled in decimal, without leading zeros. */
gformat_status gformat_find(const gformat_nodes* nodes, const char* id, size_t size, uint64_t* node);
gformat_status gformat_find_int64(const gformat_nodes* nodes, int64_t id, uint64_t* node);

/* Copies the row of each of `count` nodes to `out`, which has `out_size` bytes. `dtype` has to be the column's,
 * and its kind GFORMAT_FIXED. */
gformat_status gformat_gather(const gformat_column* column, const uint64_t* nodes, size_t count, gformat_dtype dtype,
                              void* out, size_t out_size);

/* One node's edges. The last three calls read `count` of them from the `first` on, in stored order. */

gformat_status gformat_degree(const gformat_edges* edges, uint64_t node, uint64_t* degree);
gformat_status gformat_neighbors(const gformat_edges* edges, uint64_t node, uint64_t first, size_t count,
                                 uint64_t* out);
gformat_status gformat_edge_ids(const gformat_edges* edges, uint64_t node, uint64_t first, size_t count, uint64_t* out);

/* `column` is edge data or weights. `dtype`, `out` and `out_size` are as for gformat_gather(). */
gformat_status gformat_edge_data(const gformat_column* column, uint64_t node, uint64_t first, size_t count,
                                 gformat_dtype dtype, void* out, size_t out_size);

/* Texts and bytes
 *
 * These set *size to the number of bytes, and copy them to `out` without adding a zero byte. With a null `out` they
 * give the size alone. If `out_size` is too small they return GFORMAT_USAGE, with *size set. */

#define GFORMAT_MAX_ID_SIZE 16384

/* The original id of a node, as gformat_find() takes it. Only a retired node gives GFORMAT_NOT_FOUND. */
gformat_status gformat_id(const gformat_nodes* nodes, uint64_t node, char* out, size_t out_size, size_t* size);

/* The text, bytes or list that a node has in a ragged column; a missing one is empty. `dtype` has to be the column's.
 */
gformat_status gformat_node_value(const gformat_column* column, uint64_t node, gformat_dtype dtype, void* out,
                                  size_t out_size, size_t* size);

/* The same for one of a node's edges, which are counted from 0 in stored order. */
gformat_status gformat_edge_value(const gformat_column* column, uint64_t node, uint64_t edge, gformat_dtype dtype,
                                  void* out, size_t out_size, size_t* size);

/* The texts that a column's values stand for, each ended by a zero byte. The value -1 stands for none. */
gformat_status gformat_labels(const gformat_column* column, char* out, size_t out_size, size_t* size);

gformat_status gformat_metadata(const gformat_graph* graph, const char* key, char* out, size_t out_size, size_t* size);
gformat_status gformat_blob(const gformat_graph* graph, const char* name, void* out, size_t out_size, size_t* size);

#ifdef __cplusplus
}
#endif

#endif
