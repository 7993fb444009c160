#include "output/flame_boxes.h"

#include "output/escape.h"
#include "output/flame_colours.h"

enum { MOST_NAME_SIZE = 2000, NAME_BYTES_PER_BOX = 25 };

struct candidate {
    double width;
    uint32_t node;
};

struct choice {
    const struct call_tree *tree;
    struct flame_boxes *boxes;
    VEC(struct candidate) candidates;
    vec_u32 ranks, names; /* for each node; for each of the profile's strings and two more */
    VEC(struct flame_box) free_parts; /* at each depth, what is left of the caller */
    struct buffer text;
    size_t name_bytes;
};

static double node_width(const struct call_tree *tree, uint32_t node)
{
    double width = fmax(0, call_tree_inclusive(tree, node, SIDE_NEW));
    return tree->layout.side_count == 1
               ? width
               : width + fmax(0, call_tree_inclusive(tree, node, SIDE_OLD));
}

static int widest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->width != b->width ? COMPARE(b->width, a->width) : COMPARE(a->node, b->node);
}

/* The core of code's name lies after the module and the namespace, and before the arguments. */
static void split_name(struct bytes name, const struct frame *frame, size_t module_size,
                       struct flame_name *ret)
{
    size_t first = MIN(module_size, name.size), end = name.size;
    if (frame && frame->flags & FRAME_UNRESOLVED)
        first = 0;
    if (frame && (frame->kind == FRAME_MANAGED || frame->kind == FRAME_TYPE)) {
        size_t last_part = first, depth = 0;
        for (size_t i = first + 1; i < end; i++) {
            uint8_t letter = name.data[i];
            depth += letter == '[' || letter == '<';
            depth -= depth && (letter == ']' || letter == '>');
            if (!depth && letter == '(' && frame->kind == FRAME_MANAGED)
                end = i;
            if (!depth && letter == '.' && name.data[i - 1] != '.') {
                first = frame->kind == FRAME_TYPE ? i + 1 : last_part;
                last_part = i + 1;
            }
        }
    }
    ret->before = bytes_at(name.data, first);
    ret->core = bytes_at(name.data + first, end - first);
    ret->after = bytes_at(name.data + end, name.size - end);
}

static uint32_t *name_slot(const struct choice *choice, uint32_t node)
{
    uint32_t frame = choice->tree->nodes.items[node].frame;
    if (frame == NO_INDEX)
        return &choice->names.items[node != TREE_ROOT];
    return &choice->names.items[2 + choice->tree->layout.profile->frames.items[frame].name];
}

static strata_error *add_name(struct choice *choice, uint32_t node)
{
    const struct profile *profile = choice->tree->layout.profile;
    struct flame_name name = {.frame = choice->tree->nodes.items[node].frame};
    struct bytes whole = bytes_of(node == TREE_ROOT ? "all" : call_tree_name(choice->tree, node));
    buffer_clear(&choice->text);
    write_plain(&choice->text, bytes_at(whole.data, MIN(whole.size, MOST_NAME_SIZE)));
    buffer_text(&choice->text, whole.size > MOST_NAME_SIZE ? "…" : "");
    TRY(buffer_status(&choice->text));
    struct bytes plain = buffer_contents(&choice->text);
    TRY(allocated(plain.data =
                      (uint8_t *)arena_copy(&choice->boxes->arena, plain.data, plain.size)));
    const struct frame *frame = name.frame == NO_INDEX ? NULL : &profile->frames.items[name.frame];
    const char *module = frame ? profile_string(profile, frame->module) : "";
    bool has_module =
        *module && bytes_start_with(plain, module) && plain.data[strlen(module)] == '!';
    split_name(plain, frame, has_module ? strlen(module) + 1 : 0, &name);
    choice->name_bytes += plain.size;
    *name_slot(choice, node) = (uint32_t)choice->boxes->names.count;
    return vec_push(&choice->boxes->names, name);
}

static strata_error *rank_nodes(struct choice *choice, size_t most_boxes)
{
    const struct call_tree *tree = choice->tree;
    for (uint32_t node = 0; node < tree->nodes.count; node++)
        TRY(vec_push(&choice->candidates,
                     (struct candidate){node ? node_width(tree, node) : INFINITY, node}));
    vec_sort(&choice->candidates, widest_first);
    TRY(vec_extend(&choice->ranks, tree->nodes.count, 0xFF));
    TRY(vec_extend(&choice->names, strset_count(&tree->layout.profile->strings) + 2, 0xFF));
    size_t most_name_bytes = MAX(most_boxes * NAME_BYTES_PER_BOX, 100 * MOST_NAME_SIZE);
    for (uint32_t i = 0; i < MIN(tree->nodes.count, most_boxes); i++) {
        struct candidate candidate = choice->candidates.items[i];
        if (candidate.width <= 0 || choice->name_bytes > most_name_bytes)
            break;
        choice->ranks.items[candidate.node] = i;
        if (*name_slot(choice, candidate.node) == NO_INDEX)
            TRY(add_name(choice, candidate.node));
    }
    return NULL;
}

static uint8_t node_paint(const struct call_tree *tree, uint32_t node)
{
    if (tree->layout.side_count > 1)
        return paint_of_change(call_tree_inclusive(tree, node, SIDE_OLD),
                               call_tree_inclusive(tree, node, SIDE_NEW));
    return paint_of_frame(tree->layout.profile, tree->nodes.items[node].frame);
}

static strata_error *place_boxes(struct choice *choice)
{
    const struct call_tree *tree = choice->tree;
    double total = node_width(tree, TREE_ROOT);
    size_t callees = 0;
    TRY(vec_push(&choice->free_parts, (struct flame_box){.width = 1}));
    for (uint32_t node = TREE_ROOT; node != NO_INDEX && total > 0;) {
        uint32_t rank = choice->ranks.items[node], depth = tree->nodes.items[node].depth;
        if (rank != NO_INDEX) {
            TRY(vec_extend(&choice->free_parts, (size_t)depth + 2, 0));
            struct flame_box *room = &choice->free_parts.items[depth];
            struct flame_box box = {room->left, fmin(node_width(tree, node) / total, room->width),
                                    node,       *name_slot(choice, node),
                                    rank,       node_paint(tree, node)};
            room[0].left += box.width;
            room[0].width -= box.width;
            room[1] = box;
            callees += tree->nodes.items[node].child_count;
            TRY(vec_push(&choice->boxes->list, box));
        }
        node = call_tree_next(tree, node, rank == NO_INDEX);
    }
    choice->boxes->is_partial = callees + 1 > choice->boxes->list.count && total > 0;
    return NULL;
}

strata_error *flame_boxes_choose(const struct call_tree *tree, size_t most_boxes,
                                 struct flame_boxes *ret)
{
    struct choice choice = {.tree = tree, .boxes = ret};
    strata_error *error = rank_nodes(&choice, most_boxes);
    if (!error)
        error = place_boxes(&choice);
    vec_free(&choice.candidates);
    vec_free(&choice.ranks);
    vec_free(&choice.names);
    vec_free(&choice.free_parts);
    buffer_free(&choice.text);
    return error;
}

void flame_boxes_free(struct flame_boxes *boxes)
{
    vec_free(&boxes->list);
    vec_free(&boxes->names);
    arena_free(&boxes->arena);
}
