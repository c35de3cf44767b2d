"""One sound in each form that it arrives in."""

import io

import numpy as np
import soundfile

from scripts.quality.sounds import RATE, wav
from tests.engines.speech.voices import encoded, mp3, resampled

BARE_MP3 = {"write_xing": "0", "id3v2_version": "0"}
VARIABLE_RATE = {"flags": "+qscale", "global_quality": "236"}


def streamed_wav(sound, size):
    """As a program writes it to a pipe, where it cannot go back to fill in the two sizes."""
    file = wav(sound)
    return file[:4] + size + file[8:40] + size + file[44:]


def written(sound, container):
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, format=container)
    return file.getvalue()


def streamed_flac(sound):
    file = written(sound, "FLAC")
    return file[:22] + bytes(4) + file[26:]


FORMS = {
    "8 kHz": lambda sound: wav(resampled(sound, 8_000), 8_000),
    "44.1 kHz": lambda sound: wav(resampled(sound, 44_100), 44_100),
    "96 kHz": lambda sound: wav(resampled(sound, 96_000), 96_000),
    "left channel silent": lambda sound: wav(np.c_[0 * sound, sound]),
    "right channel silent": lambda sound: wav(np.c_[sound, 0 * sound]),
    "channels in opposite phase": lambda sound: wav(np.c_[sound, -sound]),
    "one channel of twelve": lambda sound: wav(np.outer(sound, np.arange(12) == 3)),
    "8-bit": lambda sound: wav(sound, subtype="PCM_U8"),
    "24-bit": lambda sound: wav(sound, subtype="PCM_24"),
    "24-bit and faint": lambda sound: wav(sound / 1000, subtype="PCM_24"),
    "float": lambda sound: wav(sound, subtype="FLOAT"),
    "float on the scale of integers": lambda sound: wav(sound * 32_767, subtype="FLOAT"),
    "float with a NaN": lambda sound: wav(np.r_[sound[:-1], np.nan], subtype="DOUBLE"),
    "mu-law": lambda sound: wav(resampled(sound, 8_000), 8_000, "ULAW"),
    "ADPCM": lambda sound: wav(sound, subtype="IMA_ADPCM"),
    "streamed WAV, sizes of zero": lambda sound: streamed_wav(sound, bytes(4)),
    "streamed WAV, largest sizes": lambda sound: streamed_wav(sound, b"\xff" * 4),
    "FLAC": lambda sound: written(sound, "FLAC"),
    "streamed FLAC": streamed_flac,
    "AIFF": lambda sound: written(sound, "AIFF"),
    "MP3": mp3,
    "MP3 with cover art": lambda sound: mp3(sound, cover=True),
    "MP3 of variable rate, no header": lambda sound: mp3(
        sound, options=BARE_MP3, codec_options=VARIABLE_RATE
    ),
    "WebM from a browser": lambda sound: encoded(sound, "webm", "libopus", options={"live": "1"}),
    "Ogg Opus": lambda sound: encoded(sound, "ogg", "libopus"),
    "Ogg Vorbis": lambda sound: written(sound, "OGG"),
    "M4A": lambda sound: encoded(sound, "ipod", "aac"),
    "MP4 from Safari": lambda sound: encoded(sound, "mp4", "aac", options={"movflags": "empty_moov"}),
    "AAC": lambda sound: encoded(sound, "adts", "aac"),
}
