"""dashwood.ogg is seven seconds of LibriVox's public-domain recording of Jane Austen's Sense and
Sensibility, chapter 1, as excerpted in CMU PocketSphinx's test data, encoded here as Ogg Opus.
"""

import os
import wave
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from openclaw import ClawError
from openclaw_testkit.telegram import FakeTelegram
from openclaw_transcription.api import Recording, Transcriber
from openclaw_whisper import audio

SPEECH = Path(__file__).with_name("dashwood.ogg").read_bytes()
WORDS = "leisure to consider how much there might be"


@pytest.fixture
def tiny():
    folder = Path(os.environ.get("CLAW_TEST_MODELS", ""), "whisper-tiny")
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run .ci/models for whisper-tiny")
    return str(folder.resolve())


@pytest.fixture
async def transcribe(claw):
    async def transcribe(data, model, language=None):
        return await whisper.transcribe(host, Recording(data, "audio/ogg", ".ogg", language), model)

    claw.env["HF_HUB_OFFLINE"] = "1"
    host = await claw.start()
    [whisper] = host.registry.extensions.of(Transcriber)
    return transcribe


def wav(samples):
    with wave.open(buffer := BytesIO(), "wb") as file:
        file.setparams((1, 2, audio.RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return buffer.getvalue()


@pytest.mark.heavy("real model")
async def test_a_telegram_voice_note_is_understood(claw, model, tiny):
    async with FakeTelegram() as telegram:
        media = {"audio": {"models": [{"provider": "whisper", "model": tiny}]}}
        channels = {"telegram": {**telegram.config, "allowFrom": [11]}}
        host = await claw.start(model.config, {"tools": {"media": media}, "channels": channels})
        model.add("Austen.")
        telegram.say(11, voice=telegram.file(SPEECH, duration=7, mime_type="audio/ogg"))
        await claw.hooks.wait_for("agent_end")
        await telegram.until_text("Austen.")
        await host.stop()

    assert WORDS in model.requests[0].last


@pytest.mark.heavy("real model")
async def test_a_recording_longer_than_the_models_window_loses_no_words(transcribe, tiny):
    sentence = np.concatenate([audio.decode(SPEECH), np.zeros(audio.RATE // 2)])
    text = await transcribe(wav(np.tile(sentence, 5)), tiny, "en")
    assert text.count(WORDS) == 5


async def test_silence_has_no_words_and_faults_have_causes(transcribe):
    assert await transcribe(wav(np.zeros(audio.RATE)), "no/model") == ""
    for data, model, cause in (
        (b"not audio", "no/model", "not audio of a known format"),
        (SPEECH, "no/model", "the model cannot be loaded"),
        (SPEECH, "tiny", "owner/model"),
    ):
        with pytest.raises(ClawError, match=cause):
            await transcribe(data, model)


def test_a_playlist_opens_no_file(tmp_path, monkeypatch):
    (tmp_path / "private.ogg").write_bytes(SPEECH)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ClawError, match="not audio"):
        audio.decode(b"ffconcat version 1.0\nfile private.ogg\n")


def test_decoding_stops_at_the_longest_recording(monkeypatch):
    monkeypatch.setattr(audio, "LONGEST_MINUTES", 1)
    with pytest.raises(ClawError, match="longer than"):
        audio.decode(wav(np.zeros(61 * audio.RATE)))


def test_pieces_fit_the_window_and_add_up_to_the_whole():
    dice = np.random.default_rng(1)
    for seconds in (0.01, 30, 30.01, *dice.uniform(1, 200, 5)):
        whole = dice.uniform(-1, 1, int(seconds * audio.RATE)).astype(np.float32)
        pieces = list(audio.pieces(whole))
        assert max(map(len, pieces)) <= 30 * audio.RATE
        assert np.array_equal(np.concatenate(pieces), whole)
