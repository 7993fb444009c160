/* The Semi-NCA method (Georgiadis, Tarjan and Werneck), in four passes without recursion:
 *
 * 1. A depth-first search numbers the objects. The other passes work on these numbers. A reference
 *    from a lower number settles its part in the target's semidominator at once, so only those from
 *    higher numbers are stored.
 * 2. From the highest number down, a semidominator is the least one on the search tree's paths to
 *    those sources. Path halving shortens the paths as they are walked.
 * 3. From the lowest up, the immediate dominator is the nearest dominator of the search parent that
 *    is not above the semidominator. Skew-binary jump pointers bound that walk, which is otherwise
 *    quadratic on a long list whose nodes are also held by an array.
 * 4. The tree is laid out in preorder and its sizes are added up. */
#include "analysis/dominators.h"

#include "base/pages.h"

enum { STEP = 1 << 16, PREFETCH_DISTANCE = 4, PREFETCHED_HOPS = 4 };

/* One of a list of references to an object from objects with higher numbers. */
struct late_reference {
    uint32_t source, next;
};

/* Pass 2: `least` is the least semidominator from here up to, but without, `ancestor`. */
struct link {
    uint32_t ancestor, least;
};

/* Pass 3. */
struct jump {
    uint32_t target, depth;
};

/* Arrays are by number, and each lives only as long as it must. */
struct finder {
    const struct heap *heap;
    const struct work *work;
    uint32_t count;    /* of the objects numbered */
    uint32_t *numbers; /* by object; NO_INDEX if not reached */
    uint32_t *objects;
    uint32_t *parents; /* in the search; from pass 3, the immediate dominators */
    uint32_t *semis;
    uint32_t *resume; /* by depth of the search: the next reference to follow */
    uint32_t *late_heads;
    struct late_reference *late;
    union {
        struct link *links;
        struct jump *jumps;
    };
};

#define allocate(pointer, count) allocated((pointer) = pages_alloc(count, sizeof *(pointer)))
#define discard(pointer) (free(pointer), (pointer) = NULL)

static inline strata_error *step(const struct finder *finder, unsigned pass, uint32_t done)
{
    if (done % STEP)
        return NULL;
    uint64_t total = heap_object_count(finder->heap);
    return work_step(finder->work, "finding dominators", pass * total + done, 4 * total);
}

static inline uint32_t visit(struct finder *finder, uint32_t object, uint32_t parent)
{
    uint32_t number = finder->count++;
    finder->numbers[object] = number;
    finder->objects[number] = object;
    finder->parents[number] = finder->semis[number] = parent;
    finder->late_heads[number] = NO_INDEX;
    return number;
}

static inline void prefetch_target(const struct finder *finder, uint32_t reference)
{
    uint32_t target = reference & ~WEAK_REFERENCE;
    __builtin_prefetch(&finder->numbers[target]);
    __builtin_prefetch(&finder->heap->first_references.items[target]);
}

static strata_error *search(struct finder *finder)
{
    const uint32_t *references = finder->heap->references.items;
    uint32_t current = visit(finder, finder->heap->root, 0), depth = 0, late_count = 0;
    struct reference_range range = heap_references(finder->heap, finder->heap->root);
    for (;;) {
        if (range.first == range.end) {
            if (!depth)
                return NULL;
            current = finder->parents[current];
            range.first = finder->resume[--depth];
            range.end = heap_references(finder->heap, finder->objects[current]).end;
            continue;
        }
        if (range.end - range.first > 4)
            prefetch_target(finder, references[range.first + 4]);
        uint32_t target = references[range.first++];
        if (target & WEAK_REFERENCE)
            continue;
        uint32_t number = finder->numbers[target];
        if (number == NO_INDEX) {
            TRY(step(finder, 0, finder->count));
            number = visit(finder, target, current);
            struct reference_range inner = heap_references(finder->heap, target);
            if (inner.first == inner.end)
                continue;
            finder->resume[depth++] = range.first;
            current = number;
            range = inner;
            if (range.end - range.first > 1)
                prefetch_target(finder, references[range.first + 1]);
        } else if (number > current) {
            finder->semis[number] = MIN(finder->semis[number], current);
        } else if (number < current) {
            finder->late[late_count] = (struct late_reference){current, finder->late_heads[number]};
            finder->late_heads[number] = late_count++;
        }
    }
}

static strata_error *number_objects(struct finder *finder)
{
    size_t count = heap_object_count(finder->heap);
    TRY(allocate(finder->numbers, count));
    TRY(allocate(finder->objects, count));
    TRY(allocate(finder->parents, count));
    TRY(allocate(finder->semis, count));
    TRY(allocate(finder->resume, count));
    TRY(allocate(finder->late_heads, count));
    TRY(allocate(finder->late, finder->heap->references.count));
    memset(finder->numbers, 0xFF, count * sizeof *finder->numbers);
    TRY(search(finder));
    discard(finder->numbers);
    discard(finder->resume);
    return NULL;
}

/* Each hop of a path is a likely cache miss that depends on the one before. So the paths of the
 * next few objects are fetched a hop at a time: the nearer the object, the further along. */
static inline void prefetch_paths(const struct finder *finder, uint32_t number)
{
    if (number < PREFETCH_DISTANCE * (PREFETCHED_HOPS + 1))
        return;
    uint32_t at = finder->late_heads[number - PREFETCH_DISTANCE * (PREFETCHED_HOPS + 1)];
    if (at != NO_INDEX)
        __builtin_prefetch(&finder->late[at]);
#pragma GCC unroll 4
    for (uint32_t hops = 0; hops < PREFETCHED_HOPS; hops++) {
        at = finder->late_heads[number - PREFETCH_DISTANCE * (PREFETCHED_HOPS - hops)];
        if (at == NO_INDEX)
            continue;
        uint32_t node = finder->late[at].source;
        for (uint32_t hop = 0; hop < hops && node > number; hop++)
            node = finder->links[node].ancestor;
        __builtin_prefetch(&finder->links[node]);
    }
}

static strata_error *find_semidominators(struct finder *finder)
{
    TRY(allocate(finder->links, finder->count));
    struct link *links = finder->links;
    for (uint32_t number = finder->count - 1; number > 0; number--) {
        TRY(step(finder, 1, finder->count - number));
        prefetch_paths(finder, number);
        uint32_t least = finder->semis[number];
        for (uint32_t at = finder->late_heads[number]; at != NO_INDEX && least;
             at = finder->late[at].next) {
            for (uint32_t node = finder->late[at].source; node > number;) {
                struct link *link = &links[node];
                if (link->ancestor > number)
                    *link = (struct link){links[link->ancestor].ancestor,
                                          MIN(link->least, links[link->ancestor].least)};
                least = MIN(least, link->least);
                node = link->ancestor;
            }
        }
        finder->semis[number] = least;
        links[number] = (struct link){finder->parents[number], least};
    }
    discard(finder->late);
    discard(finder->late_heads);
    return NULL;
}

static strata_error *find_immediate_dominators(struct finder *finder)
{
    struct jump *jumps = finder->jumps;
    jumps[0] = (struct jump){0, 0};
    for (uint32_t number = 1; number < finder->count; number++) {
        TRY(step(finder, 2, number));
        uint32_t semi = finder->semis[number], above = semi ? finder->parents[number] : 0;
        while (above > semi)
            above = jumps[above].target > semi ? jumps[above].target : finder->parents[above];
        finder->parents[number] = above;
        struct jump first = jumps[above], second = jumps[first.target];
        bool are_equal = first.depth - second.depth == second.depth - jumps[second.target].depth;
        jumps[number] = (struct jump){are_equal ? second.target : above, first.depth + 1};
    }
    discard(finder->jumps);
    return NULL;
}

static strata_error *lay_out(struct finder *finder, struct dominators *tree)
{
    TRY(allocate(tree->objects, tree->count));
    TRY(allocate(tree->parents, tree->count));
    TRY(allocate(tree->ends, tree->count));
    /* Each subtree's size, until it has a place; then the next free place within it. */
    uint32_t *cursors = finder->semis;
    for (uint32_t number = 0; number < finder->count; number++)
        cursors[number] = 1;
    for (uint32_t number = finder->count - 1; number > 0; number--)
        cursors[finder->parents[number]] += cursors[number];

    tree->objects[0] = finder->heap->root;
    tree->parents[0] = NO_INDEX;
    tree->ends[0] = finder->count;
    cursors[0] = 1;
    finder->parents[0] = 0;
    for (uint32_t number = 1; number < finder->count; number++) {
        TRY(step(finder, 3, number));
        uint32_t parent = finder->parents[number], place = cursors[parent];
        tree->objects[place] = finder->objects[number];
        tree->parents[place] = finder->parents[parent];
        tree->ends[place] = cursors[parent] += cursors[number];
        cursors[number] = place + 1;
        finder->parents[number] = place; /* for its children to find */
    }
    discard(finder->semis);
    discard(finder->parents);
    discard(finder->objects);
    return NULL;
}

static strata_error *add_up(const struct heap *heap, struct dominators *tree)
{
    TRY(allocate(tree->places, tree->count));
    TRY(allocate(tree->retained, tree->count));
    memset(tree->places, 0xFF, tree->count * sizeof *tree->places);
    for (uint32_t place = 0; place < tree->reachable_count; place++)
        tree->places[tree->objects[place]] = place;
    for (uint32_t object = 0, next = tree->reachable_count; object < tree->count; object++) {
        if (tree->places[object] == NO_INDEX) {
            tree->objects[next] = object;
            tree->parents[next] = NO_INDEX;
            tree->ends[next] = next + 1;
            tree->places[object] = next++;
        }
        tree->retained[tree->places[object]] = heap_bytes(heap, object);
    }
    for (uint32_t place = tree->reachable_count - 1; place > 0; place--)
        tree->retained[tree->parents[place]] += tree->retained[place];
    return NULL;
}

static strata_error *find(struct finder *finder, struct dominators *tree)
{
    TRY(number_objects(finder));
    tree->reachable_count = finder->count;
    TRY(find_semidominators(finder));
    TRY(find_immediate_dominators(finder));
    TRY(lay_out(finder, tree));
    return add_up(finder->heap, tree);
}

strata_error *dominators_find(const struct heap *heap, const struct work *work,
                              struct dominators *ret)
{
    *ret = (struct dominators){.count = heap_object_count(heap)};
    struct finder finder = {.heap = heap, .work = work};
    strata_error *error = find(&finder, ret);
    free(finder.numbers);
    free(finder.objects);
    free(finder.parents);
    free(finder.semis);
    free(finder.resume);
    free(finder.late_heads);
    free(finder.late);
    free(finder.links);
    return error;
}

void dominators_free(struct dominators *tree)
{
    free(tree->places);
    free(tree->objects);
    free(tree->parents);
    free(tree->ends);
    free(tree->retained);
    *tree = (struct dominators){0};
}
