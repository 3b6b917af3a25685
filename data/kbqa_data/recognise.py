"""Decide what kind of table a source is, or say which option would."""

from kbqa_data.errors import KbqaError
from kbqa_data.exports import split_export
from kbqa_data.options import ReadOptions
from kbqa_data.part import Part
from kbqa_data.table import Table
from kbqa_data.things import read_things
from kbqa_data.triples import FactColumns, chosen_columns, may_have_header, read_triples, titled_columns

IN_ORDER = FactColumns(0, 1, 2)


def read_table(table: Table, options: ReadOptions) -> list[Part]:
    if options.header is False and not table.header:
        if not options.columns and len(table.columns) != 3:
            raise _unclear(table)
        return [read_triples(table, chosen_columns(table, options.columns or "1,2,3"), options)]
    if export := split_export(table):
        parts = [read_things(export.nodes, 0, options)] if export.nodes else []
        if export.edges and (columns := titled_columns(export.edges)):
            parts.append(read_triples(export.edges, columns, options))
        return parts
    return [_read_plain(table, options)]


def _read_plain(table: Table, options: ReadOptions) -> Part:
    if options.subject and (subject := table.find([options.subject])) is not None:
        return read_things(table.headed(), subject, options)
    titled, key = titled_columns(table), table.find(["id", "node id"])
    if options.columns:
        titles = [title.strip() for title in options.columns.split(",")]
        by_name = not all(title.isdecimal() for title in titles)
        # With several files, the option is for those that have its columns or that need it.
        if not (titled or key is not None) or (table.find(titles) is not None if by_name else titled):
            columns = chosen_columns(table, options.columns)
            return read_triples(
                table.headed() if by_name or titled or options.header else table, columns, options
            )
    if titled:
        return read_triples(table.headed(), titled, options)
    if options.subject and options.subject.isdecimal():
        return read_things(table.headed(), table.require(options.subject, "--subject"), options)
    if (
        key is not None
        and not table.recurs(key)
        and (key == 0 or len(table.columns) != 3 or may_have_header(table))
    ):
        return read_things(table.headed(), key, options)
    if len(table.columns) == 3 and (options.header or not may_have_header(table)):
        return read_triples(table.headed() if options.header else table, IN_ORDER, options)
    if options.subject:
        table.require(options.subject, "--subject")
    raise _unclear(table)


def _unclear(table: Table) -> KbqaError:
    cures = {
        1: "It has one column. If something else separates its cells, give --separator; if it is RDF, "
        "end its name in .nt or .ttl",
        2: "If each row is an edge, give --columns 1,2; if it holds names, give it with --names",
        3: "If it holds triples, give --header or --no-header to say whether that row is a header",
    }
    cure = cures.get(len(table.columns), "If each row is a fact, give --columns HEAD,RELATION,TAIL")
    sheets = " To read another sheet alone, give --sheet." if table.report.format == "workbook" else ""
    return KbqaError(
        f"{table.report.file} begins with {table.shown()}, which does not say what its columns are. "
        f"If it has one row per thing, name the column of the things with --subject. {cure}.{sheets}"
    )
