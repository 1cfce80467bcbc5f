"""For `releve doctor`."""

import io
import wave

from bot.config import Settings
from bot.speech.models import Model
from bot.speech.transcriber import Transcriber


async def check(settings: Settings) -> None:
    """Starts the real worker on a moment of silence. A `Refusal` names the remedy."""
    transcriber = Transcriber(Model.named(settings.speech.model, settings.data_dir))
    try:
        await transcriber.transcribe(_silence)
    finally:
        await transcriber.close()


async def _silence() -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    return content.getvalue()
