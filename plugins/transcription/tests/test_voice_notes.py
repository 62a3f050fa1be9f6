import asyncio
import base64
import os
import shutil
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from openclaw import CONVERSATIONS, Attachment, Caller, Inbound
from openclaw_testkit.telegram import FakeTelegram
from openclaw_transcription.formats import format_of

OWNER = Caller(user_id="owner", source_channel="test", is_owner=True)
KEY, AUDIO = "the-speech-key", b"OggS-the-audio-bytes"
FORMATS = ("flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "ogg", "wav", "webm")


class FakeSpeechServer:
    """OpenAI's transcription endpoint, with its rules on keys, formats and size."""

    def __init__(self):
        self.forms, self.reply = [], {"text": " Water the ferns. "}
        self.asked, self.may_answer = asyncio.Event(), asyncio.Event()
        self.may_answer.set()
        self.retired = ()

    async def serve(self, request):
        def refuse(status, message):
            return web.json_response({"error": {"message": message}}, status=status)

        if (given := request.headers.get("Authorization")) != f"Bearer {KEY}":
            return refuse(401, f"Incorrect API key provided: {given}")
        form = dict(await request.post())
        if form["file"].filename.rpartition(".")[2] not in FORMATS or "model" not in form:
            return refuse(400, "Invalid file format.")
        if form["model"] in self.retired:
            return refuse(404, f"The model `{form['model']}` does not exist.")
        if form["model"] == "gpt-transcribe" and "language" in form:
            return refuse(400, "Use 'languages' with this model.")
        with form["file"].file as file:
            self.forms.append(form | {"file": file.read()})
        self.asked.set()
        await self.may_answer.wait()
        return web.json_response(self.reply)


@pytest.fixture
async def speech():
    fake, app = FakeSpeechServer(), web.Application(client_max_size=25 * 2**20)
    app.router.add_post("/v1/audio/transcriptions", fake.serve)
    async with Server(app) as server:
        fake.entry = {"baseUrl": str(server.make_url("/v1")), "apiKey": KEY}
        yield fake
        fake.may_answer.set()


@pytest.fixture
async def telegram(claw, model):
    async with FakeTelegram() as fake:
        bot = {**fake.config, "allowFrom": [11, 12]}
        owners = {"commands": {"ownerAllowFrom": ["telegram:11"]}}
        claw.configure(model.config, owners, {"channels": {"telegram": bot}})
        yield fake


def speak(telegram, sender=11, text=""):
    telegram.say(sender, text, voice=telegram.file(AUDIO, duration=2, mime_type="audio/ogg"))


def audio(*models, **keys):
    return {"tools": {"media": {"audio": {"models": models, **keys}}}}


async def send(host, id="1", name="a.opus", data=AUDIO):
    note = Attachment(name=name, data=base64.b64encode(data).decode())
    message = Inbound(id=id, caller=OWNER, text="", attachments=(note,))
    await host.services[CONVERSATIONS].submit(message)


async def test_the_model_gets_the_words_and_never_the_audio(claw, model, telegram, speech):
    host = await claw.start(audio(speech.entry, language="en", echoTranscript=True))
    model.add("Will do.", "Ferns.")
    speak(telegram, text="A reminder")
    await telegram.until_text("Heard: Water the ferns.")
    await telegram.until_text("Will do.")
    await host.stop()
    await claw.start()
    telegram.say(11, "What was that?")
    await telegram.until_text("Ferns.")

    assert speech.forms == [{"model": "whisper-1", "language": "en", "file": AUDIO}]
    for request in model.requests:
        assert "A reminder\n[Transcript of the audio]\nWater the ferns." in request.messages[0].text
        assert base64.b64encode(AUDIO)[:16] not in request.raw and AUDIO not in request.raw


@pytest.mark.parametrize("cause", ["tools.media.audio.models", "Incorrect API key", "maxBytes"])
async def test_a_failure_is_told_to_both_and_loses_nothing(claw, model, telegram, speech, cause):
    wrong = speech.entry | {"apiKey": "a-wrong-secret"}
    settings = {"Incorrect API key": audio(wrong), "maxBytes": audio(speech.entry, maxBytes=5)}
    await claw.start(settings.get(cause, {}))
    model.add("Pardon?", "Come again?")

    speak(telegram)
    notice = await telegram.until_text("could not be transcribed. Reason")
    await telegram.until_text("Pardon?")
    speak(telegram, sender=12)
    await telegram.until_text("Come again?")

    owners, guests = (request.last for request in model.requests)
    assert cause in notice.text and cause in owners and "a-wrong-secret" not in owners + notice.text
    assert "sender has been told" in guests and cause not in guests
    assert [each.read_bytes() for each in claw.workspace.glob("attachments/*/*")] == [AUDIO]


@pytest.mark.heavy("kill")
async def test_a_note_survives_a_crash_during_its_transcription(claw, model, telegram, speech):
    claw.configure(audio(speech.entry))
    speech.may_answer.clear()
    daemon = await claw.up()
    speak(telegram)
    await speech.asked.wait()
    await daemon.kill()
    speech.may_answer.set()
    model.add("Will do.")

    await claw.start()

    await telegram.until_text("Will do.")
    assert [request.last.count("Water the ferns.") for request in model.requests] == [1]


async def test_each_entry_is_tried_in_turn(claw, model, speech, clock):
    entries = [{"type": "cli"}, {"provider": "nobody"}, speech.entry | {"timeoutSeconds": 77}]
    speech.may_answer.clear()
    host = await claw.start(model.config, audio(*entries, speech.entry), clock=clock)
    model.add("ok")
    await send(host)
    await speech.asked.wait()
    await clock.expire(77)
    speech.may_answer.set()

    assert "Water the ferns." in (await claw.hooks.wait_for("agent_end"))["run"].text
    assert len(speech.forms) == 2
    assert (await host.registry.checks["transcription"].run(host))[0].level == "warning"


async def test_unasked_it_goes_only_to_the_agents_own_provider(claw, model, speech):
    groq = {"groq": speech.entry | {"models": [{"id": "m"}]}}
    host = await claw.start(model.config, {"models": {"providers": groq}})
    model.add("ok")
    await send(host)
    await claw.hooks.wait_for("agent_end")
    assert not speech.forms and "Say so" in model.requests[0].last

    claw.configure({"agents": {"defaults": {"model": "groq/m"}}})
    await host.refresh_config()
    await send(host, "2")
    await speech.asked.wait()
    assert speech.forms[0]["model"] == "whisper-large-v3-turbo"


@pytest.fixture
def transcribe(claw, model, speech):
    """Have the `openai` provider transcribe a file, and return what the chat model is told."""

    async def transcribe(name="a.opus", data=AUDIO, **entry):
        moved = {"models": {"providers": {"openai": speech.entry}}}
        host = await claw.start(model.config, moved, audio({"provider": "openai", **entry}))
        await send(host, name=name, data=data)
        return (await model.wait_for(1)).last

    return transcribe


async def test_openai_gets_its_present_model_and_a_list_of_languages(transcribe, speech):
    assert "Water the ferns." in await transcribe(language="de")
    assert speech.forms == [{"model": "gpt-transcribe", "languages[]": "de", "file": AUDIO}]


async def test_a_retired_model_names_its_successor(transcribe, speech):
    speech.retired = ["whisper-1"]
    assert "whisper-1 has been retired; use gpt-transcribe" in await transcribe(model="whisper-1")


@pytest.mark.skipif(not (shutil.which("ffmpeg") or os.getenv("CI")), reason="it needs ffmpeg")
@pytest.mark.parametrize("kind", ["aac", "amr", "junk"])
async def test_formats_that_openai_refuses_are_converted(transcribe, speech, kind):
    if kind == "junk":
        assert "could not convert" in await transcribe("a.aac", b"#EXTM3U\nfile.mp3")
        return
    data = b"#!AMR\n" + (b"\x3c" + bytes(31)) * 50  # A second of frames at 12.2 kbit/s.
    if kind == "aac":
        tone = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=1", "-f", "adts", "-"]
        data = await asyncio.to_thread(subprocess.check_output, tone)
    assert "Water the ferns." in await transcribe(f"a.{kind}", data)
    assert speech.forms[0]["file"].startswith(b"OggS")


@pytest.mark.parametrize(
    ("data", "seen"), [(b"\xff\xf1", "install ffmpeg"), (b"\0\0\0\x18ftypM4A ", "the ferns")]
)
async def test_without_ffmpeg_only_a_misnamed_mp4_gets_through(
    transcribe, claw, tmp_path, data, seen
):
    claw.env["PATH"] = str(tmp_path)
    assert seen in await transcribe("a.aac", data)


@pytest.mark.parametrize(
    ("reply", "seen"),
    [({"text": ""}, "(no speech)"), ({"text": "a\ud83d"}, "a?"), ([], "not a transcript")],
)
async def test_odd_answers(claw, model, speech, reply, seen):
    speech.reply = reply
    model.add("ok")
    await send(await claw.start(model.config, audio(speech.entry)))
    await claw.hooks.wait_for("agent_end")
    assert seen in model.requests[0].last


@pytest.mark.parametrize(
    ("name", "kind", "suffix"),
    [
        ("voice", "audio/ogg; codecs=opus", ".ogg"),
        ("memo", "Audio/X-M4A", ".m4a"),
        ("TALK.MP3", "application/octet-stream", ".mp3"),
        ("film.mp4", "application/octet-stream", None),
        ("a.wav", "text/plain", None),
    ],
)
def test_audio_is_known_by_its_type_or_else_its_name(name, kind, suffix):
    found = format_of(Attachment(name=name, mime_type=kind))
    assert (found and found[1]) == suffix
