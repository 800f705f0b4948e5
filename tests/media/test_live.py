"""Streams come from a server that each test runs on loopback; cameras are stand-ins."""

import base64
import io
import logging
import re
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import SIZE, marker, marker_in, number_of, picture, plain_decode, write_video
from PIL import Image
from stand_in import standing_in

from followspot.cli.main import main
from followspot.errors import FollowspotError
from followspot.media.sources import is_live, open_source, source_name
from followspot.runs.storage.folder import Run

PASSWORD = "s3cret"


@contextmanager
def serve(send, content_type="video/mp2t", tls=None):
    """Yields a URL with a password; `send(write, done)` writes the body."""
    done = threading.Event()
    expected = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == expected
            self.send_response(200 if is_known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", content_type)
            self.end_headers()
            if is_known:
                with suppress(OSError):
                    send(self.wfile.write, done)

        def log_message(self, *ignored):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            scheme = "https" if tls else "http"
            yield f"{scheme}://me:{PASSWORD}@127.0.0.1:{server.server_port}/live?key={PASSWORD}"
        finally:
            done.set()
            server.shutdown()


@pytest.fixture(scope="module")
def transport_stream(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "a.ts"
    return write_video(path, 100, options={"tune": "zerolatency", "g": "10"}).read_bytes()


def test_a_slow_reader_gets_the_newest_frame_and_the_time_that_passed(transport_stream):
    with serve(lambda write, done: write(transport_stream)) as url, open_source(url) as source:
        assert (source.live, source.size, source.fps, source.count) == (True, SIZE, 25, None)
        assert source.name == "http://" + url.split("@")[1].split("/")[0]
        assert number_of(source.frame(0).rgb()) == 0
        source._thread.join()  # as if the tracker were busy until the stream ended
        first, last = source.frames()
        assert (first.index, first.time, first.elapsed, number_of(first.rgb())) == (0, 0, 1, 0)
        assert (last.index, last.time, last.elapsed, number_of(last.rgb())) == (1, 3.96, 99, 99)
        assert marker_in(last.rgb()) == marker(99)
        assert source.dropped == 98
        with pytest.raises(FollowspotError, match="cannot go back"):
            source.frame(0)


def test_every_frame_is_either_yielded_or_counted(transport_stream):
    def paced(write, done):
        for start in range(0, len(transport_stream), 376):
            write(transport_stream[start : start + 376])
            time.sleep(0.002)

    with serve(paced) as url, open_source(url) as source:
        frames = list(source.frames())
        assert len(frames) + source.dropped == sum(frame.elapsed for frame in frames) == 100
        assert [frame.index for frame in frames] == list(range(len(frames)))
        assert all(frame.time == number_of(frame.rgb()) / 25 for frame in frames)


def test_a_stream_that_falls_silent_times_out_after_its_frames(transport_stream):
    with serve(lambda write, done: (write(transport_stream), done.wait())) as url:
        seen = []
        with (
            open_source(url, timeout=1) as source,
            pytest.raises(FollowspotError, match="timed out"),
        ):
            for frame in source.frames():
                seen.append(number_of(frame.rgb()))
    assert seen[0] == 0 and seen[-1] >= 97


def test_a_run_on_a_dead_stream_keeps_its_results_and_no_password(
    transport_stream, tmp_path, capfd
):
    with serve(lambda write, done: (write(transport_stream), done.wait())) as url, standing_in():
        words = ["track", url, "--box", str(marker(0)), "--out", str(tmp_path), "--timeout", "1"]
        assert main(words) == 1
    said = "".join(capfd.readouterr())
    assert "timed out" in said and PASSWORD not in said
    assert len(list(Run.open(tmp_path).rows())) == len(plain_decode(tmp_path / "overlay.mp4")) > 1
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.iterdir())


@contextmanager
def serve_folder(folder, tls=None):
    """Yields its address, and the paths that were asked for. /moved/ leads to /a/."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not self.path.startswith("/moved/"):
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", "/a/a.m3u8")
            self.end_headers()

        def log_message(self, *ignored):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def write_hls(folder, **options):
    folder.mkdir(exist_ok=True)
    hls = {"hls_time": "0.4", "hls_list_size": "0", **options}
    coding = {"g": "10", "bf": "0"}
    path = write_video(folder / "a.mp4", 30, options=coding)
    with av.open(path) as video, av.open(str(folder / "a.m3u8"), "w", options=hls) as playlist:
        stream = playlist.add_stream_from_template(video.streams.video[0])
        for packet in filter(lambda packet: packet.size, video.demux()):
            packet.stream = stream
            playlist.mux(packet)


def certified(folder, name):
    """A server's context, whose self-signed certificate is the file `name`."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    command += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout key -out {name}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / name, folder / "key")
    return tls


def test_live_hls(tmp_path):
    write_hls(tmp_path, hls_flags="omit_endlist")
    with serve_folder(tmp_path) as (url, _), open_source(f"{url}/a.m3u8") as source:
        frames = list(source.frames(0, 3))
    seen = [number_of(frame.rgb()) for frame in frames]
    assert [frame.time for frame in frames] == pytest.approx([(n - seen[0]) / 25 for n in seen])
    assert len(frames) == 3


@pytest.mark.parametrize("kind", ["plain", "ranges", "fmp4", "encrypted"])
def test_hls_over_tls_after_a_redirection(tmp_path, monkeypatch, kind):
    (tmp_path / "secret.key").write_bytes(bytes(range(16)))
    (tmp_path / "info").write_text(f"../secret.key\n{tmp_path / 'secret.key'}\n")
    options = {
        "ranges": {"hls_flags": "single_file"},
        "fmp4": {"hls_segment_type": "fmp4"},
        "encrypted": {"hls_key_info_file": str(tmp_path / "info")},
    }
    write_hls(tmp_path / "a", **options.get(kind, {}))
    tls = certified(tmp_path, "cert")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    with serve_folder(tmp_path, tls) as (url, _), open_source(f"{url}/moved/x.m3u8") as source:
        assert [number_of(frame.rgb()) for frame in source.frames()] == list(range(30))


@pytest.mark.parametrize("from_segment", [0, 2])
@pytest.mark.parametrize("other", ["untrusted", "plain"])
def test_hls_segments_need_a_trusted_certificate_too(tmp_path, monkeypatch, other, from_segment):
    trusted = certified(tmp_path, "cert")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    tls = certified(tmp_path, "other") if other == "untrusted" else None
    write_hls(tmp_path)
    with serve_folder(tmp_path, trusted) as (url, _), serve_folder(tmp_path, tls) as (to, asked):
        playlist = tmp_path / "a.m3u8"
        moved = rf"{to}/\g<0>"
        playlist.write_text(re.sub(rf"a[{from_segment}-9]\.ts", moved, playlist.read_text()))
        message = "not trusted" if tls else "not served by https"
        with pytest.raises(FollowspotError, match=message), open_source(f"{url}/a.m3u8") as source:
            list(source.frames())
    assert not asked


def test_hls_with_a_password(transport_stream):
    bodies = [b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n0.ts\n#EXT-X-ENDLIST\n"] * 2
    send = lambda write, done: write(bodies.pop() if bodies else transport_stream)  # noqa: E731
    with serve(send, "application/vnd.apple.mpegurl") as url, open_source(url) as source:
        assert len(list(source.frames())) == 100


def test_rtsp(tmp_path):
    bare = write_video(tmp_path / "a.h264", 60, options={"tune": "zerolatency", "g": "10"})
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    answers = {
        "DESCRIBE": f"Content-Length: {len(description)}\r\n\r\n{description}",
        "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            method = None
            while method != "PLAY":
                request = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
                method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                answer = answers.get(method, "\r\n")
                self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{answer}".encode())
            index = 0
            for number, unit in enumerate(re.split(b"\0?\0\0\1", bare.read_bytes())[1:]):
                is_picture = unit[0] & 31 <= 5
                head = struct.pack(">BBHII", 128, 96 | is_picture << 7, number, index * 3600, 1)
                self.wfile.write(b"$\0" + struct.pack(">H", 12 + len(unit)) + head + unit)
                index += is_picture

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with open_source(f"rtsp://me:{PASSWORD}@127.0.0.1:{server.server_address[1]}/a") as source:
            frames = list(source.frames())
    assert (source.size, len(frames) + source.dropped) == (SIZE, 60)
    assert all(frame.time == pytest.approx(number_of(frame.rgb()) / 25) for frame in frames)


def test_https_needs_a_trusted_certificate(transport_stream, tmp_path, monkeypatch):
    tls = certified(tmp_path, "cert")
    with serve(lambda write, done: write(transport_stream), tls=tls) as url:
        with pytest.raises(FollowspotError, match="certificate"):
            open_source(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        with open_source(url) as source:
            assert source.size == SIZE


def test_a_python_without_authorities_uses_certifis(transport_stream, tmp_path, monkeypatch):
    tls, bare = certified(tmp_path, "cert"), ssl.get_default_verify_paths()._replace(cafile=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: bare)
    monkeypatch.setattr("certifi.where", lambda: str(tmp_path / "cert"))
    with serve(lambda write, done: write(transport_stream), tls=tls) as url, open_source(url) as it:
        assert it.size == SIZE


def test_a_protocol_that_ffmpeg_lacks_is_named():
    if "libsrt" in av._core.library_meta["libavformat"]["configuration"]:
        pytest.skip("this FFmpeg has SRT")
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        with pytest.raises(FollowspotError, match="lacks that protocol"):
            open_source(f"srt://127.0.0.1:{listener.getsockname()[1]}")


def test_motion_jpeg_is_timed_by_arrival():
    def send(write, done):
        for index in range(256):
            Image.fromarray(picture(index)).save(jpeg := io.BytesIO(), "JPEG")
            head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % jpeg.tell()
            write(head + jpeg.getvalue() + b"\r\n")
            time.sleep(0.01)

    with serve(send, "multipart/x-mixed-replace; boundary=b") as url, open_source(url) as source:
        frames = list(source.frames(0, 4))
    seen = [number_of(frame.rgb()) for frame in frames]
    assert seen == sorted(set(seen)) and len(seen) == 4 == seen[-1] + 1 - source.dropped
    assert frames[0].time == 0 < frames[1].time < frames[2].time


def test_a_file_on_a_server_loses_no_frames(tmp_path):
    path = write_video(tmp_path / "a.mp4", container_options={"movflags": "faststart"})
    with serve(lambda write, done: write(path.read_bytes())) as url, open_source(url) as source:
        time.sleep(0.1)
        assert [number_of(frame.rgb()) for frame in source.frames()] == list(range(40))
        assert source.dropped == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("password", "401"),
        ("noise", "cannot read http"),
        ("silence", "timed out"),
        ("slash", "%2F"),
    ],
)
def test_no_failure_shows_the_password(fault, message, capfd, caplog):
    def send(write, done):
        done.wait() if fault == "silence" else write(b"<html>not a video</html>")

    caplog.set_level(logging.DEBUG)
    av.logging.set_level(av.logging.DEBUG)
    try:
        with serve(send) as url, pytest.raises(FollowspotError, match=message) as refusal:
            typed = {"password": f"{PASSWORD}x@", "slash": f"{PASSWORD}/x@"}.get(
                fault, f"{PASSWORD}@"
            )
            open_source(url.replace(f"{PASSWORD}@", typed), timeout=0.3)
    finally:
        av.logging.set_level(None)
    shown = "".join(traceback.format_exception(refusal.value)) + caplog.text
    assert PASSWORD not in shown + "".join(capfd.readouterr())
    assert refusal.value.__context__ is None


@given(
    st.text("@:/?#&=%", max_size=4),
    st.sampled_from(
        [
            "rtsp://me:{}@camera.invalid:554/main",
            "RTSP://me:{}@camera.invalid",
            "https://camera.invalid/video.cgi?user=me&pwd={}",
            "rtsp://camera.invalid/user=me_password={}_channel=1.sdp",
            "rtmp://camera.invalid/live/{}",
            "https://camera.invalid/{}/index.m3u8",
            "srt://camera.invalid:9000?passphrase={}",
        ]
    ),
)
def test_a_name_holds_no_password_however_it_is_typed(odd, url):
    typed = url.format(f"abra{odd}cadabra")
    for source in (typed, Path(typed)):
        assert is_live(source) and "abra" not in source_name(source)


def test_only_stream_protocols_are_opened(tmp_path):
    with pytest.raises(FollowspotError, match="starts with one of rtsp"):
        open_source(f"concat://{tmp_path}/a.mp4")


class Camera:
    """Stands in for OpenCV's, with five frames to give if its number is 0."""

    def __init__(self, number):
        self.left = list(range(5)) if number == 0 else None

    def isOpened(self):
        return self.left is not None

    def get(self, name):
        return 15.0

    def read(self):
        return (True, picture(self.left.pop(0))[..., ::-1]) if self.left else (False, None)

    def release(self):
        pass


def test_a_camera_and_its_unplugging(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    with open_source("0") as source:
        source._thread.join()
        frames = source.frames()
        assert (source.name, source.fps, source.size) == ("camera 0", 15, SIZE)
        assert (next(frames).rgb() == picture(0)).all()
        assert (number_of(next(frames).rgb()), source.dropped) == (4, 3)
        with pytest.raises(FollowspotError, match="stopped giving frames"):
            next(frames)
    with pytest.raises(FollowspotError, match="there is no camera 3"):
        open_source(3)
