"""Cameras and streams, which do not wait for the tracker."""

import errno
import hashlib
import threading
import time
import warnings
from abc import abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial

import av
import av.logging
import cv2

from followspot.errors import FollowspotError
from followspot.media.decoded import DecodedFrame, Layout
from followspot.media.frames import DEFAULT_FPS, Frame, Source, fit
from followspot.media.hls import Fetcher
from followspot.media.timeline import ANY_TAGS, Clock, first_known, video_stream
from followspot.media.urls import UNTRUSTED_HINT, authorities_file, checked_url, without_secrets

DEFAULT_TIMEOUT = 10.0  # seconds
_TLS_SCHEMES = ("rtsps", "rtmps", "https")
# Formats that open further addresses, to which FFmpeg does not pass on its TLS options.
_LINKING_FORMATS = {"hls", "dash", "imf", "concat"}


class LiveSource(Source):
    """A thread receives frames, and `frames` yields the newest. Frame 0 is the first received.

    Frames are numbered as they are yielded, so drops show in `time` and `elapsed` only.
    """

    live = True

    def __init__(self, name: str, timeout: float) -> None:
        super().__init__(name)
        self._timeout = timeout
        self._keeps_all = False
        self._changed = threading.Condition()
        self._newest: Frame | None = None  # received and not yet yielded
        self._latest: Frame | None = None  # yielded
        self._times: list[float] = []
        self._failure: Exception | None = None
        self._ended = False
        self._thread = threading.Thread(target=self._run, name="live source", daemon=True)
        self._thread.start()
        # Connecting and the first keyframe may each take their time.
        if (first := self._take(2 * timeout)) is None:
            raise FollowspotError(f"{name} ended before its first frame")
        self.size = first.size

    @abstractmethod
    def _receive(self) -> Generator[Frame, None, None]:
        """Open the device, set `fps`, and yield every frame that it gives."""

    @property
    def count(self) -> None:
        return None

    def times(self) -> list[float]:
        """Of the frames yielded so far."""
        return list(self._times)

    def fingerprint(self) -> str:
        return hashlib.sha256(self.name.encode()).hexdigest()[:32]

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        if reverse or (self._latest and start < self._latest.index):
            raise FollowspotError(f"{self.name} is live, so it cannot go back to earlier frames")
        frame = self._latest
        while frame and (stop is None or frame.index < stop):
            if frame.index >= start:
                yield frame
            frame = None if frame.index + 1 == stop else self._take(self._timeout)

    def close(self) -> None:
        self._end()
        self._thread.join(1)  # on a silent source it stays blocked until its own timeout

    def _no_such_frame(self, index: int) -> FollowspotError:
        return FollowspotError(f"{self.name} ended before frame {index}")

    def _silent(self) -> FollowspotError:
        return FollowspotError(f"{self.name} timed out: no frame came for {self._timeout:g} s")

    def _take(self, timeout: float) -> Frame | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._ended, timeout):
                self._end()
                raise self._silent()
            frame, self._newest = self._newest, None
            self._changed.notify_all()
        if frame is None:
            if self._failure:
                raise self._failure
            return None
        self.dropped = frame.index - len(self._times)
        frame.index = len(self._times)
        if self._times:
            frame.elapsed = float(max(round((frame.time - self._times[-1]) * self.fps), 1))
        self._times.append(frame.time)
        self._latest = frame
        return frame

    def _run(self) -> None:
        try:
            with closing(self._receive()) as frames:
                for frame in frames:
                    with self._changed:
                        if self._keeps_all or frame.index == 1:
                            self._changed.wait_for(lambda: not self._newest or self._ended)
                        if self._ended:
                            return
                        self._newest = frame
                        self._changed.notify_all()
        except Exception as error:
            self._failure = error
        finally:
            self._end()

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()


class CameraSource(LiveSource):
    def __init__(self, number: int, fps: Fraction | None, timeout: float) -> None:
        self._number, self._given_fps = number, fps
        super().__init__(f"camera {number}", timeout)

    def _receive(self) -> Generator[Frame, None, None]:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        camera = cv2.VideoCapture(self._number)
        cv2.utils.logging.setLogLevel(level)
        try:
            if not camera.isOpened():
                raise FollowspotError(f"there is no {self.name}, or it may not be used")
            stated = Fraction(max(camera.get(cv2.CAP_PROP_FPS), 0)).limit_denominator(1001)
            self.fps = self._given_fps or stated or DEFAULT_FPS
            index, began, size = 0, 0.0, None
            while (shot := camera.read())[0]:
                now = time.monotonic()
                if size is None:
                    began, size = now, (shot[1].shape[1], shot[1].shape[0])
                rgb = fit(cv2.cvtColor(shot[1], cv2.COLOR_BGR2RGB).view("uint8"), size)
                yield Frame(index, now - began, size, rgb)
                index += 1
            raise FollowspotError(f"{self.name} stopped giving frames")
        finally:
            camera.release()


class StreamSource(LiveSource):
    def __init__(self, url: str, fps: Fraction | None, timeout: float) -> None:
        self._url, self._given_fps = checked_url(url), fps
        self._fetcher: Fetcher | None = None
        super().__init__(without_secrets(url), timeout)

    def _receive(self) -> Generator[Frame, None, None]:
        # FFmpeg's log and PyAV's errors quote the URL, so neither gets past this point.
        try:
            with av.logging.Capture() as log, self._connect() as container:
                for frame in self._decode(container):
                    log.clear()
                    yield frame
            failure = None
        except av.ExitError:
            failure = self._silent()
        except av.error.ProtocolNotFoundError:
            failure = FollowspotError(
                f"cannot read {self.name}: PyAV's FFmpeg lacks that protocol; relay it to udp://"
            )
        except (av.FFmpegError, OSError) as error:
            cause = (error.strerror or "").split(", last error log")[0]
            if (
                isinstance(error, OSError)
                and error.errno == errno.EIO
                and self._url.startswith(_TLS_SCHEMES)
            ):
                cause += f"; {UNTRUSTED_HINT}"
            failure = FollowspotError(f"cannot read {self.name}: {cause}")
        except FollowspotError as error:
            failure = error
        if fetching := self._fetcher and self._fetcher.failure:  # the cause of any other
            if isinstance(fetching, TimeoutError):
                raise self._silent()
            raise FollowspotError(f"cannot read {self.name}: {fetching}")
        if failure:
            raise failure
        self.note("the stream was ended by its sender")

    def _connect(self) -> av.container.InputContainer:
        options = {"analyzeduration": "1000000"}  # microseconds of stream before the first frame
        direct = options | {
            "rtsp_flags": "prefer_tcp",  # UDP loses packets while the processor is busy
            "tls_verify": "1",  # or the password would go to whoever answers
            "ca_file": authorities_file(),
            "format_whitelist": ",".join(sorted(av.formats_available - _LINKING_FORMATS)),
        }
        # Which options apply is known only once the address has been followed.
        warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)
        connect = partial(av.open, self._url, "r", timeout=self._timeout, **ANY_TAGS)
        try:
            return connect(container_options=direct)
        except av.ArgumentError:  # the format is not on that list
            if not self._url.startswith("http"):
                raise
        self._fetcher = Fetcher(self._url, self._timeout, self.note)
        options |= {"http_persistent": "0", "http_multiple": "0"}  # these need FFmpeg's own HTTP
        return connect(format="hls", container_options=options, io_open=self._fetcher.open)

    def _decode(self, container: av.container.InputContainer) -> Iterator[Frame]:
        stream = video_stream(container, self.name)
        stated = first_known(stream.average_rate, stream.guessed_rate)
        self.fps = self._given_fps or stated or DEFAULT_FPS
        self._keeps_all = bool(container.duration)  # a file on a server: it can wait
        flags, kind = av.format.Flags(container.format.flags), container.format.name
        has_clock = av.format.Flags.no_timestamps not in flags and kind != "mpjpeg"
        clock = Clock(first_known(stream.time_base) if has_clock else None, self.fps, may_jump=True)
        layout, began = None, 0.0
        for index, picture in enumerate(_pictures(container, stream)):
            if layout is None:
                layout, began = Layout.of(picture, stream), time.monotonic()
            elif (picture.width, picture.height) != layout.stored_size:
                self._note_resized(layout.size)
            arrival = time.monotonic() - began if index else 0.0
            seconds = clock.time(picture.pts) if has_clock or self._keeps_all else arrival
            if kind == "hls" and not self._keeps_all:
                time.sleep(max(seconds - arrival, 0))  # seconds of video arrive at once
            yield DecodedFrame(index, seconds, picture, layout)


def _pictures(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame]:
    try:
        for packet in container.demux(stream):
            with suppress(av.InvalidDataError):  # usual until the first keyframe, and after a loss
                yield from stream.decode(packet)
    except OSError as error:
        if error.errno != errno.EIO:  # how FFmpeg reports the end of HTTP with no stated length
            raise
        yield from stream.decode(None)
