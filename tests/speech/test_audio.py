import pytest

from bot.faults import Refusal
from tests.speech.conftest import CLIPS, clip
from tests.speech.recordings import RATE, decode, noise, np, recording, silence, speech


def refusal(content):
    with pytest.raises(Refusal) as raised:
        decode(content)
    return raised.value.code


def stretches(*parts):
    from bot.speech import audio

    return audio.stretches(np.concatenate(parts))


@pytest.mark.parametrize(
    "form",
    [
        {"container": "mp4", "codec": "aac", "rate": 48_000, "video": True},
        {"container": "mp3", "codec": "libmp3lame", "rate": 48_000, "layout": "stereo"},
        {"container": "webm", "codec": "libopus", "rate": 48_000},
        {"container": "flac", "codec": "flac"},
        {"container": "wav", "rate": 8000, "layout": "stereo"},
    ],
    ids=lambda form: form["container"],
)
def test_audio_files_and_video_notes_give_the_same_speech(form):
    said = speech("en_remind")
    decoded = decode(recording(said, **form))
    assert len(decoded) == pytest.approx(len(said), abs=RATE / 10)
    assert len(stretches(decoded)) == 1


def test_the_limit_is_on_the_sound_and_not_on_the_header():
    assert len(decode(recording(silence(300), container="flac", codec="flac"))) == 300 * RATE
    long = bytearray(recording(silence(302), container="flac", codec="flac"))
    long[22:26] = RATE.to_bytes(4)  # STREAMINFO's count of samples now claims one second.
    assert refusal(bytes(long)) == "voice.too_long"


@pytest.mark.parametrize("content", [b"", b"OggS", b"%PDF-1.7 " * 99])
def test_what_is_not_sound_is_refused(content):
    assert refusal(content) == "voice.damaged"


def test_a_note_that_lost_its_end_or_its_middle_is_refused():
    whole = clip("fr_remind")
    middle = len(whole) // 2
    assert refusal(whole[:-500]) == "voice.damaged"
    assert refusal(whole[:middle] + bytes(20) + whole[middle + 20 :]) == "voice.damaged"


def test_a_playlist_opens_no_other_file(monkeypatch):
    monkeypatch.chdir(CLIPS)
    assert refusal(b"ffconcat version 1.0\nfile en_remind.ogg\n") == "voice.damaged"


def test_a_video_without_sound_says_so():
    assert refusal(recording(container="mp4", video=True)) == "voice.no_sound"


def test_silence_noise_and_hum_never_reach_the_model():
    hum = np.sin(np.arange(3 * RATE, dtype=np.float32) * 2 * np.pi * 50 / RATE) / 3
    assert [stretches(sound) for sound in (silence(3), noise(3), hum)] == [[], [], []]


def test_speech_without_a_pause_is_cut_to_fit_the_model_and_none_is_lost():
    sentence = speech("en_last")[: 2 * RATE]
    lengths = [len(stretch) / RATE for stretch in stretches(*[sentence] * 35)]
    assert max(lengths) < 28
    assert sum(lengths) == pytest.approx(70, abs=1)
