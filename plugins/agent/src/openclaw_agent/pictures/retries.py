"""Getting an answer from a server that rejects a request for its pictures."""

from __future__ import annotations

import logging
import re
from collections.abc import Awaitable, Callable, Iterator

from openclaw import AssistantMessage, ModelError
from openclaw_agent.sessions.pictures import Place, places
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.turn.record import RunRecord

log = logging.getLogger(__name__)

MAX_SUSPECTS = 20

_ABOUT_PICTURES = re.compile(r"image|picture|\bvision|multi-?modal|media.?type", re.IGNORECASE)


async def converse_around_pictures(
    record: RunRecord, converse: Callable[[], Awaitable[None]]
) -> None:
    """Run `converse`, which goes on from the record, with as few pictures left out as will do."""
    transcript = record.transcript
    trials: Iterator[frozenset[Place]] = iter(())
    is_blamed = False
    try:
        while True:
            asked_at, rejection = transcript.next_seq, None
            try:
                await converse()
            except ModelError as error:
                if error.kind != "invalid":
                    raise
                rejection = error
            finally:
                is_answered = _last_answer(transcript) >= asked_at
                if is_answered and transcript.hidden:
                    _settle(record, for_good=is_blamed)
            if rejection is None:
                return await transcript.flush()
            if is_answered or not transcript.hidden:  # Otherwise a trial failed: on to the next.
                is_blamed = bool(_ABOUT_PICTURES.search(str(rejection)))
                trials, first_rejection = _trials(transcript, is_blamed), rejection
            if (trial := next(trials, None)) is None:
                raise first_rejection
            log.info("asking again without %d of the pictures, after: %s", len(trial), rejection)
            transcript.hide(trial)
    finally:
        transcript.hide(frozenset())


def _settle(record: RunRecord, *, for_good: bool) -> None:
    """The server has answered without the hidden pictures."""
    transcript = record.transcript
    record.notices.append(
        f"Note: the model's server rejected the request, so {len(transcript.hidden)} of the "
        "pictures in this conversation had to be left out."
    )
    if for_good:
        transcript.drop_hidden()


def _trials(transcript: Transcript, is_blamed: bool) -> Iterator[frozenset[Place]]:
    """Return the sets of pictures to try without, for a limit on their number or one bad one."""
    everything, answered_at = places(transcript.live), _last_answer(transcript)
    earlier = [place for place in everything if place.seq < answered_at]
    trials = []
    if is_blamed:
        newest = everything[len(earlier) :]
        trials += [earlier] if newest else []
        trials += [[place] for place in (newest or earlier)[-MAX_SUSPECTS:]]
        kept = len(everything)
        while kept := kept // 2:
            trials.append(everything[:-kept])
    sets = (frozenset(each) for each in (*trials, everything) if each)
    return iter(dict.fromkeys(each for each in sets if not each <= transcript.hidden))


def _last_answer(transcript: Transcript) -> int:
    """Return the `seq` of the latest message that a model wrote."""
    for said in reversed(transcript.live):
        if isinstance(said.message, AssistantMessage) and said.message.model:
            return said.seq
    return 0
