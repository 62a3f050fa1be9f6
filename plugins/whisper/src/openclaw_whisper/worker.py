"""A worker process that transcribes one recording."""

import onnx_asr
import onnxruntime  # type: ignore[import-untyped]

from openclaw import ClawError, describe_error
from openclaw_commons.workers import serve
from openclaw_whisper.audio import RATE, Samples, decode, pieces

MAX_CHARS_A_SECOND = 35
"""Nobody speaks faster. More text means that the model is stuck, repeating a phrase."""


def transcribe(data: bytes, name: str, folder: str | None, language: str | None) -> str:
    sounds = list(pieces(decode(data)))
    if not sounds:
        return ""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        model = onnx_asr.load_model(
            "whisper" if folder else name,
            folder,
            quantization="quantized",
            sess_options=options,
            providers=["CPUExecutionProvider"],
        )
    except Exception as error:
        raise ClawError(f"the model cannot be loaded: {describe_error(error)}") from None

    def recognize(sound: Samples) -> str:
        text, seconds = model.recognize(sound, language=language), len(sound) // RATE
        if seconds < 6 or len(text) <= MAX_CHARS_A_SECOND * seconds:
            return text
        return " ".join(map(recognize, pieces(sound, seconds // 2)))

    try:
        return " ".join(map(recognize, sounds))
    except KeyError:
        raise ClawError(f"the language {language!r} is unknown; use a code such as en") from None


if __name__ == "__main__":
    serve(transcribe)
