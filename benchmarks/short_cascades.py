"""A cascade cut short accepts many windows, which tests the agreement with OpenCV harder."""

from dataclasses import replace


def first_stages(cascade, count):
    trees = cascade.stage_sizes[:count].sum()
    nodes = cascade.tree_sizes[:trees].sum()
    return replace(
        cascade,
        tests=cascade.tests[:nodes],
        children=cascade.children[:nodes],
        leaves=cascade.leaves[:nodes],
        tree_sizes=cascade.tree_sizes[:trees],
        stage_sizes=cascade.stage_sizes[:count],
        thresholds=cascade.thresholds[:count],
    )
