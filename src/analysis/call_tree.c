#include "analysis/call_tree.h"

void call_tree_free(struct call_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->costs);
    vec_free(&tree->starts_ns);
}

strata_error *call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t frame, uint32_t *ret)
{
    if (tree->nodes.count >= INT32_MAX)
        return error_limit("the tree has more than %d nodes", INT32_MAX);
    *ret = (uint32_t)tree->nodes.count;
    TRY(vec_extend(&tree->costs, (tree->nodes.count + 1) * tree->layout.width, 0));
    TRY(vec_push(&tree->nodes, (struct call_node){frame, parent, NO_INDEX, NO_INDEX}));
    if (parent != NO_INDEX) {
        struct call_node *node = &vec_last(&tree->nodes), *above = &tree->nodes.items[parent];
        node->depth = above->depth + 1;
        node->next_sibling = above->first_child;
        above->first_child = *ret;
        above->child_count++;
    }
    return NULL;
}

void call_tree_count_calls_made(struct call_tree *tree)
{
    const struct cost_layout *layout = &tree->layout;
    if (layout->calls_slot == NO_INDEX)
        return;
    for (size_t i = 0; i < tree->costs.count; i += layout->slot_count) {
        struct cost *row = &tree->costs.items[i], calls = row[layout->calls_slot];
        int64_t recursive =
            layout->recursive_slot == NO_INDEX ? 0 : row[layout->recursive_slot].exclusive;
        row[layout->calls_made_slot].inclusive = calls.inclusive - calls.exclusive + recursive;
    }
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool skips_children)
{
    const struct call_node *nodes = tree->nodes.items;
    if (!skips_children && nodes[node].first_child != NO_INDEX)
        return nodes[node].first_child;
    while (node != TREE_ROOT && nodes[node].next_sibling == NO_INDEX)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}

struct sibling {
    double key;
    const char *name;
    uint32_t node;
};

typedef VEC(struct sibling) vec_sibling;

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    int order = COMPARE(!!isnan(a->key), !!isnan(b->key));
    if (!order)
        order = COMPARE(a->key, b->key);
    if (!order)
        order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->node, b->node);
}

static strata_error *sort_children(struct call_tree *tree, uint32_t parent, const double *keys,
                                   vec_sibling *siblings)
{
    struct call_node *nodes = tree->nodes.items;
    siblings->count = 0;
    for (uint32_t at = nodes[parent].first_child; at != NO_INDEX; at = nodes[at].next_sibling)
        TRY(vec_push(siblings,
                     (struct sibling){keys ? keys[at] : 0, call_tree_name(tree, at), at}));
    vec_sort(siblings, compare_siblings);
    uint32_t *link = &nodes[parent].first_child;
    for (size_t i = 0; i < siblings->count; i++) {
        *link = siblings->items[i].node;
        link = &nodes[*link].next_sibling;
    }
    *link = NO_INDEX;
    return NULL;
}

strata_error *call_tree_sort(struct call_tree *tree, const double *keys)
{
    vec_sibling siblings = {0};
    strata_error *error = NULL;
    for (uint32_t node = 0; !error && node < tree->nodes.count; node++) {
        if (tree->nodes.items[node].child_count > 1)
            error = sort_children(tree, node, keys, &siblings);
    }
    vec_free(&siblings);
    return error;
}
