"""Files whose headers declare node types and tables of nodes, as those of Neo4j, Gremlin and LDBC do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from gformat._formats import notes
from gformat._formats.manifest.sections import EdgeSection, Entry, Manifest, NodeSection
from gformat._formats.model import DEFAULT_NODE_TYPE, DEFAULT_RELATION, HOMOGENEOUS, RelationKey
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.edges import Roles
from gformat._formats.roles.shards import EdgeShards

_LDBC_ID = re.compile(r"([A-Z]\w*)\.id")


def declared_manifest(tables: Sequence[InputTable], options: ReadOptions) -> Manifest | None:
    """None where no header declares either. A plain edge list of one declared type keeps the default names."""
    if options.bipartite or not any(table.declared.node_types or table.declared.lists_nodes for table in tables):
        return None
    tables = _with_ldbc_tables(tables)
    node_tables = [table for table in tables if table.declared.lists_nodes and table.lookup(options.src) is None]
    edge_tables = [table for table in tables if not any(table is other for other in node_tables)]
    shards = EdgeShards()
    roles = [shards.roles(table, options, ()) for table in edge_tables]
    declared = {name for table in tables for name in table.declared.node_types.values()}
    has_relations = any(
        own.declared_types(table) and own.relation is not None for table, own in zip(edge_tables, roles)
    )
    keeps_types = len(declared) > 1 or has_relations
    manifest = Manifest(tables[0].name)
    if keeps_types:
        manifest.defaults["ids"] = "map"  # such ids are keys, so a number that is skipped among them is no node
    by_relation: dict[RelationKey, list[InputTable]] = {}
    groups: dict[frozenset[str], str] = {}
    for table, own in zip(edge_tables, roles):
        by_relation.setdefault(_relation(table, own, groups) if keeps_types else HOMOGENEOUS, []).append(table)
    manifest.edges = [EdgeSection(relation, Entry(files, options)) for relation, files in by_relation.items()]
    for table in node_tables:
        node_type = table.declared.node_types.get("id", DEFAULT_NODE_TYPE) if keeps_types else DEFAULT_NODE_TYPE
        manifest.nodes.setdefault(node_type, NodeSection()).stacked.append(
            Entry([table], replace(options, id_column=None))
        )
        manifest.defaults["unknown_ids"] = "add"  # a table of nodes has those without edges too
        notes.note(table.name, "its header declares a table of nodes, so it is read as their data")
    return manifest


def _with_ldbc_tables(tables: Sequence[InputTable]) -> Sequence[InputTable]:
    """Beside LDBC's edges, `person_0_0.csv` starts `id|`, and a table such as `Person.id|email` links to values."""
    types = {found[1] for table in tables for cell in table.header or () if (found := _LDBC_ID.fullmatch(cell))}
    by_stem = {name.casefold(): name for name in types}
    completed = []
    for table in tables:
        header = list(table.header or ())
        if types and not table.declared.roles:
            if "id" in header[:2]:  # later releases start with the date of creation
                stem = _stem(table)
                header[header.index("id")] = f"id:ID({by_stem.get(stem.casefold(), stem)})"
            elif len(header) == 2 and (found := _LDBC_ID.fullmatch(header[0])):
                header = [f":START_ID({found[1]})", f":END_ID({header[1]})"]
        completed.append(replace(table, header=header or None))
    return completed


def _relation(table: InputTable, roles: Roles, groups: dict[frozenset[str], str]) -> RelationKey:
    src_type, dst_type = roles.declared_types(table) or (DEFAULT_NODE_TYPE, DEFAULT_NODE_TYPE)
    if roles.relation is None:
        relation = (src_type, _name_of_file(table, src_type, dst_type), dst_type)
        notes.note(table.name, f"its header and its name make it the relation {relation}")
        return relation
    notes.note(table.name, f"its header says that its edges go from {src_type!r} to {dst_type!r}")
    # Its rows name their relations, so this name only keeps files with other columns apart.
    name = groups.setdefault(frozenset(roles.by_column().values()), DEFAULT_RELATION + "'" * len(groups))
    return src_type, name, dst_type


def _stem(table: InputTable) -> str:
    """Its name without the numbers of shards."""
    path = PurePath(table.name)
    stem, *_ = path.name.split(".")
    if re.fullmatch(r"part[-_]?\d.*|\d+", stem):
        stem = path.parent.name
    return re.sub(r"(?:[-_](?:part)?\d+)+$", "", stem)


def _name_of_file(table: InputTable, src_type: str, dst_type: str) -> str:
    """`likes` for `person_likes_post_0_0.csv`, and for `person_likes_post/part-00000.csv`."""
    stem = _stem(table)
    between = re.fullmatch(rf"{re.escape(src_type)}_(.+)_{re.escape(dst_type)}(?:address)?", stem, re.IGNORECASE)
    if between:
        return between[1]
    return stem if stem and table.source_fields.get("files") else DEFAULT_RELATION
