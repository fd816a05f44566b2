"""Whether assistants cite a site, as a section of its audit."""

from botstance.ask.records import AskReport, Obstacle
from botstance.audit.report import AuditReport
from botstance.render.ask.citations import sources_table
from botstance.render.ask.headlines import closes_site
from botstance.render.ask.report import rates_table, sentences, what_was_asked
from botstance.render.ask.share_of_voice import quotes, voice_sentence, voices_table
from botstance.render.audit.report import Addition
from botstance.render.cells import Verbatim
from botstance.render.document import Block, Items, Prose, Section
from botstance.stance.access import VERDICTS

_MOST_OTHERS = 3


def answers_addition(report: AskReport, audit: AuditReport) -> Addition:
    """The short form, for an audit. The funnel speaks for it on page one."""
    blocks: list[Block] = [Prose(f"{what_was_asked(report)} robots.txt is judged as it was then.")]
    lifted = (_lifted(each.obstacle, audit) for each in report.assistants)
    blocks += [Items([*sentences(report), *filter(None, lifted)]), rates_table(report)]
    blocks += [*voices_table(report, "Share of voice"), *quotes(report, _MOST_OTHERS)]
    blocks += sources_table(report, _MOST_OTHERS, "Who was cited")
    blocks += [Prose(Verbatim(each), "note") for each in report.notes]
    lines = [Verbatim(each) for each in voice_sentence(report)]
    return Addition(Section("answers", "Do AI assistants cite you?", blocks), lines)


def _lifted(obstacle: Obstacle | None, audit: AuditReport) -> str:
    """A sentence if the audit's robots.txt is open to a crawler that the run's shut out."""
    if (
        not obstacle
        or not closes_site(obstacle)
        or obstacle.host != audit.origin.partition("://")[2]
    ):
        return ""
    is_open = any(x.token == obstacle.token and VERDICTS[x.access] == "open" for x in audit.agents)
    return f"The robots.txt that this audit read lets {obstacle.token} in." * is_open
