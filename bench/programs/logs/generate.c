/* Writes a large CLRProfiler, cperf or uprof log of an imaginary program to standard output.
 *
 *     generate clrprofiler|cperf|uprof BYTES
 *
 * Threads walk a random call graph in which a few paths are hot and most are rare, so new stacks
 * keep turning up: several hundred thousand in 500 MB. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FUNCTIONS = 6000,
    TYPES = 400,
    THREADS = 4,
    CALLEES = 4,
    MAX_DEPTH = 40,
    MAX_NODES = 400000
};

/* A path of calls. */
static struct node {
    uint32_t function, depth, parent, children[CALLEES];
    uint32_t call_stack, allocation_stacks[2]; /* CLRProfiler's ids; 0 until defined */
} nodes[MAX_NODES];
static uint32_t node_count = 1;
static uint64_t written;

static uint32_t random_below(uint32_t bound)
{
    static uint64_t state = 7;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((state >> 33) * bound >> 31);
}

#define PRINT(...) (written += (uint64_t)printf(__VA_ARGS__))

/* A callee's node, or the parent's for a return. */
static uint32_t step(uint32_t from)
{
    struct node *node = &nodes[from];
    if (from && random_below(MAX_DEPTH + 24) < node->depth + 24)
        return node->parent;
    uint32_t luck = random_below(100), which = (luck > 79) + (luck > 93) + (luck > 97);
    if (!node->children[which]) {
        if (node_count == MAX_NODES)
            return node->children[0] ? node->children[0] : node->parent;
        uint32_t function = (node->function * 31 + which * 977 + 1) % FUNCTIONS + 1;
        nodes[node_count] =
            (struct node){.function = function, .depth = node->depth + 1, .parent = from};
        node->children[which] = node_count++;
    }
    return node->children[which];
}

static void write_clrprofiler(uint64_t size)
{
    PRINT("f 0 NATIVE FUNCTION ( UNKNOWN ARGUMENTS ) 0 0\nm 0 C:\\app\\App.exe 0x400000 0\n");
    for (int i = 1; i <= FUNCTIONS; i++)
        PRINT("f %d App.Part%d::Step%d void (int32 String) 0x%X 120 0 0\n", i, i / 20, i, i << 8);
    for (int i = 1; i <= TYPES; i++)
        PRINT("t %d 0 App.Item%d\n", i, i);
    uint32_t at[THREADS] = {0}, thread = 0, stack_count = 0;
    for (uint64_t turn = 0, address = 0x2000000; written < size; turn++) {
        if (turn % 4096 == 0)
            PRINT("i %" PRIu64 "\n", turn / 4096);
        thread = random_below(50) ? thread : random_below(THREADS);
        uint32_t from = at[thread];
        struct node *node = &nodes[at[thread] = step(from)];
        if (node->depth > nodes[from].depth) {
            if (!node->call_stack && from)
                PRINT("n %u %u %u %u\n", node->call_stack = ++stack_count, 4 * nodes[from].depth,
                      nodes[from].call_stack, node->function);
            else if (!node->call_stack)
                PRINT("n %u 0 %u\n", node->call_stack = ++stack_count, node->function);
            PRINT("c %u %u\n", 4100 + thread, node->call_stack);
        }
        if (!node->depth || random_below(6))
            continue;
        uint32_t which = random_below(2), bytes = 24 + 8 * (node->function % 9) + 64 * which;
        uint32_t *stack = &node->allocation_stacks[which];
        if (!*stack)
            PRINT("n %u %u %u %u %u\n", *stack = ++stack_count, 4 * node->depth + 1,
                  (node->function + which) % TYPES + 1, bytes, node->call_stack);
        PRINT("! %u 0x%" PRIx64 " %u\n", 4100 + thread, address, *stack);
        address += bytes;
    }
}

static void write_cperf(uint64_t size)
{
    PRINT("prf stm 2020-01-01 00:00:00.000 +00:00\nfil src 0x0 \"App.cs\"\n"
          "mod ldf 0xB4002000 0xB3F00000 0xB8003000 0x00000000 \"/opt/App.dll\"\n");
    for (int i = 0; i < THREADS; i++)
        PRINT("thr crt 0x%X 0x%08X\nthr aos 0x%08X %d\n", 0x8100000 + i, i, i, 3100 + i);
    for (int i = 1; i <= FUNCTIONS; i++)
        PRINT("fun inf 0x%08X 0x%X 0x1 0xB4002000 0x%08X\n"
              "fun nam 0x%08X \"App.Part%d::Step%d\" \"void\" \"()\"\nlin src 0x%X 0x0 0x%X %d 1 "
              "%d 9\n",
              i, i << 8, 0x6000000 + i, i, i / 20, i, i, i, i, i);
    for (int i = 0; i < TYPES; i++)
        PRINT("cls nam 0x%08X \"App.Item%d\"\n", i, i);
    uint32_t at[THREADS] = {0};
    for (uint64_t turn = 0; written < size; turn++) {
        uint32_t thread = turn % THREADS, before = nodes[at[thread]].depth, kept = before;
        for (uint32_t steps = random_below(24); steps; steps--) {
            at[thread] = step(at[thread]);
            kept = nodes[at[thread]].depth < kept ? nodes[at[thread]].depth : kept;
        }
        uint32_t path[MAX_DEPTH + 1], depth = nodes[at[thread]].depth;
        for (uint32_t node = at[thread]; node; node = nodes[node].parent)
            path[nodes[node].depth] = nodes[node].function;
        PRINT("sam str 0x%08X %" PRIu64 " 1 %u:%u", thread, turn / THREADS, kept, before);
        if (kept)
            PRINT(":0x%X", path[kept]);
        while (kept++ < depth)
            PRINT(" 0x%X:0x%X", path[kept], path[kept]);
        PRINT("\n");
        if (depth && !random_below(4))
            PRINT("sam mem 0x%08X %" PRIu64 " 0x%X:2:96:0x%X\n", thread, turn / THREADS,
                  path[depth] % TYPES, path[depth]);
    }
}

static void put(uint32_t value)
{
    written += sizeof value * fwrite(&value, sizeof value, 1, stdout);
}

static void write_uprof(uint64_t size)
{
    fwrite(&(double){0.0005}, sizeof(double), 1, stdout);
    put(FUNCTIONS);
    for (uint32_t i = 1; i <= FUNCTIONS; i++) {
        put(0x1A40000 + 148 * i);
        put((uint32_t)strlen("Game.Part000.Step0000"));
        PRINT("Game.Part%03u.Step%04u", i / 20, i);
    }
    uint32_t cycles[MAX_DEPTH + 1] = {0}, tick = 1;
    put(tick << 2 | 3);
    for (uint32_t at = 0; at || written < size;) {
        uint32_t depth = nodes[at].depth;
        at = step(at);
        if (nodes[at].depth > depth) {
            put(0x1A40000 + 148 * nodes[at].function);
            cycles[depth + 1] = 4 * random_below(200);
            continue;
        }
        put(cycles[depth] | 1);
        cycles[depth - 1] += cycles[depth];
        if (!at && !random_below(100))
            put(++tick << 2 | 3);
    }
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    uint64_t size = strtoull(words[2], NULL, 10);
    if (strcmp(words[1], "clrprofiler") == 0)
        write_clrprofiler(size);
    else if (strcmp(words[1], "cperf") == 0)
        write_cperf(size);
    else
        write_uprof(size);
    return fflush(stdout) != 0;
}
