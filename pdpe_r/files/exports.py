"""The layouts of REDCap and Qualtrics, and the columns that they add to what was collected."""

import re
from collections.abc import Hashable, Sequence
from itertools import count

from pdpe_r.data.cells import name_key

QUALTRICS = re.compile(
    r"startdate|enddate|status|ipaddress|progress|duration\(inseconds\)|finished|recordeddate"
    r"|responseid|recipient.*|external(data)?reference|location(lat|long)itude|distributionchannel"
    r"|userlanguage"
)
REDCAP_SIGN = re.compile(r"record_id|redcap_.*|.*___\d+|Complete\?( \(\d+\))?")
REDCAP = re.compile(
    r".*_(complete|timestamp)|(Complete\?|Survey Timestamp)( \(\d+\))?"
    r"|redcap_survey_identifier|Survey Identifier"
)


def qualtrics_rows(names: Sequence[str], below: Sequence[Sequence[str]]) -> int:
    """How many rows under the names hold the questions' text and their import codes."""
    if len(below) > 2 and any(cell.startswith('{"ImportId"') for cell in below[1]):
        return 2
    return int("ResponseId" in names and "Response ID" in below[0])


def numbered_forms(names: list[str]) -> list[str]:
    """REDCap heads its columns with their labels, which each form may use again."""
    if "Complete?" not in names:
        return names
    uses = {name: count(1) for name in names}
    return [
        name if (use := next(uses[name])) == 1 or not name else f"{name} ({use})" for name in names
    ]


def bookkeeping(names: Sequence[str]) -> dict[Hashable, str]:
    if "ResponseId" in names:
        return {name: "added by Qualtrics" for name in names if QUALTRICS.fullmatch(name_key(name))}
    if any(map(REDCAP_SIGN.fullmatch, names)):
        return {name: "added by REDCap" for name in names if REDCAP.fullmatch(name)}
    return {}
