"""Help in sections, for a command with more options than a screen holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click


class SectionedCommand(click.Command):
    """`sections` has the long flags under each title, with blanks between them. Other options come last."""

    def __init__(self, *arguments: Any, sections: Mapping[str, str], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        unlisted = {max(option.opts, key=len): option for option in options}
        by_title = {title: [unlisted.pop(flag) for flag in flags.split()] for title, flags in self.sections.items()}
        by_title["Other options"] = list(unlisted.values())
        for title, members in by_title.items():
            records = [option.get_help_record(ctx) for option in members]
            with formatter.section(title):
                formatter.write_dl([record for record in records if record], col_max=28)
