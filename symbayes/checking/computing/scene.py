"""A world with its points: all that a claim is judged against at one place in the work."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from symbayes.checking.computing.cast import Cast, Fact, is_list
from symbayes.checking.computing.effort import Effort
from symbayes.checking.computing.evaluator import Definition
from symbayes.checking.computing.joint import Joint, name_of
from symbayes.checking.computing.points import Sampler
from symbayes.checking.computing.values import Env
from symbayes.checking.computing.world import World
from symbayes.formula.tree import Node


@dataclass(frozen=True, eq=False)
class Scene:
    joint: Joint
    definitions: Mapping[str, Definition]
    shapes: Mapping[str, tuple[Node, ...]]
    cast: Cast
    effort: Effort
    facts: tuple[Fact, ...] = ()
    told: Mapping[Node, Node] = field(default_factory=dict)
    drawn: dict[tuple[bool, int], Env | None] = field(default_factory=dict)
    """The points so far. Scenes that have the same names, conditions and values share them."""

    @cached_property
    def world(self) -> World:
        world = World(self.joint, self.definitions, self.shapes, self.effort)
        world.told = self.told
        return world

    @property
    def has_values(self) -> bool:
        return bool(self.facts or self.cast.arrays)

    @cached_property
    def valued_names(self) -> set[str]:
        """The names that the values fix, or take part in fixing."""
        names = {
            name for fact in self.facts for name in self.world.names(fact.left)
        } | self.cast.arrays.keys()
        listed = {
            name_of(fact.left) for fact in self.facts if is_list(fact.right)
        } | self.cast.arrays.keys()
        return names.union(
            *(self.world.names(length) for name in listed for length in self.shapes.get(name, ()))
        )

    def points(self, valued: bool, count: int) -> Iterator[Env]:
        for number in range(count):
            if (valued, number) not in self.drawn:
                allowance, self.effort.left = self.effort.left, 300_000
                sampler = Sampler(self.world, self.cast, self.facts if valued else (), valued)
                self.drawn[valued, number] = sampler.point(number)
                self.effort.left = allowance
            if (point := self.drawn[valued, number]) is None:
                return
            yield point

    def changed(self, **changes: Any) -> Scene:
        definitions = changes.get("definitions", self.definitions)
        joint = changes.get("joint", self.joint)
        if (
            definitions.keys() != self.definitions.keys()
            or joint.conditions is not self.joint.conditions
        ):
            changes["drawn"] = {}
        elif "facts" in changes or (self.facts and "definitions" in changes):
            changes["drawn"] = {key: point for key, point in self.drawn.items() if not key[0]}
        scene = replace(self, **changes)
        if not changes.keys() & {"joint", "definitions", "told"}:
            vars(scene)["world"] = self.world  # and with it, what it has already integrated
        return scene

    def defining(self, name: str, body: Node) -> Scene:
        parameters = self.definitions[name].parameters if name in self.definitions else ()
        return self.changed(definitions={**self.definitions, name: Definition(parameters, body)})
