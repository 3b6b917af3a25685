"""The `kbqa` command. Each command imports what it needs when it runs, so `--help` is immediate."""

from kbqa.cli import asking, building, links
from kbqa.cli.running import new_app, run

app = new_app("Ask a knowledge graph questions in plain language.")
for command in (
    asking.demo,
    building.info,
    building.build,
    asking.ask,
    building.add,
    building.remove,
    asking.serve,
):
    app.command()(command)
for command in (links.embed, links.predict, links.nearest, links.export):
    app.command()(command)


def main() -> None:
    run(app)
