"""Getting an answer from a server that rejects a request for its pictures."""

import logging
import re
from collections.abc import Awaitable, Callable, Iterator

from openclaw import AssistantMessage, ModelError
from openclaw_agent.sessions.pictures import PicturePosition, picture_positions
from openclaw_agent.sessions.transcript import Transcript

log = logging.getLogger(__name__)

MAX_SUSPECTS = 20

_NOTICE = (
    "Note: the model's server rejected the request, so {} of the pictures in this conversation "
    "had to be left out."
)
_ABOUT_PICTURES = re.compile(r"image|picture|\bvision|multi-?modal|media.?type", re.IGNORECASE)


async def retry_without_pictures(
    transcript: Transcript, notices: list[str], respond: Callable[[], Awaitable[None]]
) -> None:
    """Run `respond`, which goes on from the transcript, leaving out as few pictures as will do."""
    trials: Iterator[frozenset[PicturePosition]] = iter(())
    blames_pictures = False
    try:
        while True:
            asked_at, rejection = transcript.next_seq, None
            try:
                await respond()
            except ModelError as error:
                if error.kind != "invalid":
                    raise
                rejection = error
            finally:
                is_answered = _last_answer(transcript) >= asked_at
                if is_answered and transcript.hidden:
                    notices.append(_NOTICE.format(len(transcript.hidden)))
                    if blames_pictures:
                        transcript.drop_hidden()
            if rejection is None:
                return await transcript.flush()
            if is_answered or not transcript.hidden:  # Otherwise a trial failed: on to the next.
                blames_pictures = bool(_ABOUT_PICTURES.search(str(rejection)))
                trials, first_rejection = _trials(transcript, blames_pictures), rejection
            if (trial := next(trials, None)) is None:
                raise first_rejection
            log.info("asking again without %d of the pictures, after: %s", len(trial), rejection)
            transcript.hide(trial)
    finally:
        transcript.hide(frozenset())


def _trials(transcript: Transcript, blames_pictures: bool) -> Iterator[frozenset[PicturePosition]]:
    """Return the sets of pictures to try without, for a limit on their number or one bad one."""
    everything, answered_at = picture_positions(transcript.live), _last_answer(transcript)
    earlier = [position for position in everything if position.seq < answered_at]
    trials = []
    if blames_pictures:
        newest = everything[len(earlier) :]
        trials += [earlier] if newest else []
        trials += [[position] for position in (newest or earlier)[-MAX_SUSPECTS:]]
        kept = len(everything)
        while kept := kept // 2:
            trials.append(everything[:-kept])
    sets = (frozenset(each) for each in (*trials, everything) if each)
    return iter(dict.fromkeys(each for each in sets if not each <= transcript.hidden))


def _last_answer(transcript: Transcript) -> int:
    """Return the `seq` of the latest message that a model wrote."""
    for stored in reversed(transcript.live):
        if isinstance(stored.message, AssistantMessage) and stored.message.model:
            return stored.seq
    return 0
