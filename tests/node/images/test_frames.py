"""Every encoding gives back the pixels that the scanner showed."""

import errno
import subprocess
from io import BytesIO

import numpy as np
import pytest
from pydicom import dcmread, dcmwrite, uid
from pydicom.pixels import pixel_array

from node.images.errors import OutOfScope, UnreadableImage
from node.images.frames import ImageFile, read_frames
from node.images.wrap import wrap_frames
from tests.support.dicom import (
    SEPIA,
    as_jpeg,
    as_palette,
    jpeg_stream,
    save,
    spot_frame,
    tinted,
    with_streams,
    ybr,
)
from tests.support.needs import program

pytestmark = pytest.mark.filterwarnings(r"ignore:::pydicom\..*")

GREY = spot_frame((60, 40, 30, 20), shape=(95, 127))
RGB = tinted(GREY)
RGB[20:50, 20:40], RGB[60:80, 70:110] = (200, 30, 20), (10, 60, 220)
CLIP = np.stack([np.roll(GREY, 9 * step, axis=1) for step in range(4)])
COLOUR_CLIP = np.stack([np.roll(RGB, 9 * step, axis=1) for step in range(4)])
PICTURES = {"grey": GREY, "rgb": RGB, "grey clip": CLIP, "rgb clip": COLOUR_CLIP}


def decoded(path, count=1):
    return np.squeeze(list(read_frames(path, range(1, count + 1))))


def error(path, pixels):
    """The mean difference in grey levels. Frames in the wrong order or colours are out by more than 10."""
    frames = decoded(path, 4 if len(pixels) == 4 else 1)
    assert (frames.shape, frames.dtype) == (pixels.shape, np.uint8)
    return np.abs(frames.astype(int) - pixels).mean()


def by_dcmtk(command, path):
    name, *options = command.split()
    subprocess.run([program(name, "dcmtk"), *options, path, out := path.with_name("encoded.dcm")], check=True)
    return out


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.dcm"


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(
    ("command", "tolerance"),
    [
        ("dcmconv +ti", 0),
        ("dcmconv +tb", 0),
        ("dcmconv +td", 0),
        ("dcmconv -F +ti", 0),  # a bare data set, with no preamble
        ("dcmconv -F +te", 0),
        ("dcmconv -F +tb", 0),
        ("dcmcrle", 0),
        ("dcmcjpeg +e1", 0),
        ("dcmcjpeg +el +sv 6", 0),
        ("dcmcjpeg +e1 +fs 1 -ot", 0),  # many fragments a frame, and no offset table
        ("dcmcjpls +el +in", 0),
        ("dcmcjpls +el +il", 0),
        ("dcmcjpls +el +is", 0),
        ("dcmcjpls +en", 2),
        ("dcmcjpeg +eb", 3),
        ("dcmcjpeg +eb +cr", 3),  # RGB within the stream
        ("dcmcjpeg +eb +s4", 3),
        ("dcmcjpeg +ee +be", 3),
    ],
)
def test_what_dcmtk_encodes_decodes_to_the_same_picture(path, picture, command, tolerance):
    pixels = PICTURES[picture]
    assert error(by_dcmtk(command, save(wrap_frames(pixels, 0.3), path)), pixels) <= tolerance


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(("syntax", "options"), [(uid.JPEG2000Lossless, {}), (uid.JPEG2000, {"j2k_psnr": [45]})])
def test_jpeg_2000(path, picture, syntax, options):
    image = wrap_frames(PICTURES[picture], 0.3)
    image.compress(syntax, **options)
    assert error(save(image, path), PICTURES[picture]) <= (2 if options else 0)


@pytest.mark.parametrize(
    ("syntax", "label", "options"),
    [(uid.JPEG2000Lossless, "YBR_RCT", {}), (uid.JPEG2000, "YBR_ICT", {"j2k_psnr": [45]})],
)
def test_the_colour_transform_of_jpeg_2000_is_undone_once(path, syntax, label, options):
    image = wrap_frames(RGB, 0.3, PhotometricInterpretation=label)
    image.compress(syntax, RGB, **options)
    assert error(save(image, path), RGB) <= (2 if options else 0)


@pytest.mark.parametrize("command", ["dcmconv", "dcmconv +ti", "dcmconv +tb", "dcmcrle", "dcmcjpeg +e1", "dcmcjpls"])
@pytest.mark.parametrize("bits", [8, 16])
def test_palette(path, bits, command):
    assert error(by_dcmtk(command, save(as_palette(GREY, 0.3, SEPIA, bits), path)), tinted(GREY, SEPIA)) == 0


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(("entry_bits", "stored"), [(8, "u1"), (8, "<u2"), (16, "<u2")])
def test_palette_whose_entries_hold_8_bits(path, bits, entry_bits, stored):
    image = as_palette(GREY, 0.3, SEPIA, bits)
    for colour in ("Red", "Green", "Blue"):
        image[f"{colour}PaletteColorLookupTableDescriptor"].value[2] = entry_bits
        table = image[f"{colour}PaletteColorLookupTableData"]
        table.value = (np.frombuffer(table.value, "<u2") >> 8).astype(stored).tobytes()
    assert error(save(image, path), tinted(GREY, SEPIA)) == 0


@pytest.mark.parametrize("command", ["dcmconv", "dcmconv +tb"])
def test_segmented_palette_that_starts_above_zero(path, command):
    image = wrap_frames(GREY, 0.3)
    image.set_pixel_data(GREY.astype(np.uint16) + 1000, "PALETTE COLOR", 16)
    for colour, top in (("Red", 65535), ("Green", 65535), ("Blue", 0)):
        image.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 1000, 16])
        ramp = np.array([0, 1, 0, 1, 255, top], "<u2")  # one discrete entry, then a line of 255
        image.add_new(f"Segmented{colour}PaletteColorLookupTableData", "OW", ramp.tobytes())
    assert error(by_dcmtk(command, save(image, path)), tinted(GREY, (1, 1, 0))) == 0


@pytest.mark.parametrize("command", ["dcmconv", "dcmconv +tb", "dcmcrle", "dcmcjpeg +e1", "dcmcjpls"])
@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("label", ["RGB", "YBR_FULL"])
def test_colour_by_pixel_or_by_plane(path, label, planar, command):
    stored = RGB if label == "RGB" else ybr(RGB)
    image = wrap_frames(stored, 0.3, PhotometricInterpretation=label, PlanarConfiguration=planar)
    image.PixelData = (stored.transpose(2, 0, 1) if planar else stored).tobytes()
    assert error(by_dcmtk(command, save(image, path)), RGB) < 0.1


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGLSLossless])
def test_a_compressed_stream_has_its_own_order_whatever_planar_configuration_says(path, syntax):
    image = wrap_frames(RGB, 0.3)
    image.compress(syntax)
    image.PlanarConfiguration = 1
    assert error(save(image, path), RGB) == 0


def test_uncompressed_422(path):
    clip = COLOUR_CLIP[:, :, :126]
    pairs = np.stack([ybr(frame) for frame in clip]).reshape(-1, 6)
    image = wrap_frames(clip, 0.3, PhotometricInterpretation="YBR_FULL_422")
    image.PixelData = pairs[:, [0, 3, 1, 2]].tobytes()
    assert error(save(image, path), clip) < 1


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("space", ["rgb", "ybr"])
@pytest.mark.parametrize("jpeg", [False, True])
def test_colours_are_converted_once_however_they_are_labelled(path, jpeg, space, label):
    image = wrap_frames(RGB if space == "rgb" else ybr(RGB), 0.3, PhotometricInterpretation=label)
    if jpeg:
        with_streams(image, [jpeg_stream(RGB, keep_rgb=space == "rgb", subsampling=0)])
    assert error(save(image, path), RGB) < 3


def test_a_tint_that_fills_the_frame_is_read_as_labelled(path):
    pixels = tinted(GREY[8:-8, 8:-8], SEPIA)
    assert error(save(wrap_frames(pixels, 0.3), path), pixels) == 0
    assert error(save(as_jpeg(pixels, 0.3), path), pixels) < 3


@pytest.mark.parametrize(
    "attributes",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PresentationLUTShape": "INVERSE"},
    ],
)
def test_white_as_zero_is_inverted_once(path, attributes):
    assert error(save(wrap_frames(~GREY, 0.3, **attributes), path), GREY) == 0


@pytest.mark.parametrize(
    ("used", "stored", "command"),
    [
        (8, 16, "dcmconv"),
        (12, 12, "dcmconv +tb"),
        (12, 16, "dcmcjpls"),
        (16, 16, "dcmcrle"),
        (12, 12, "dcmcjpeg +e1"),
    ],
)
def test_deep_grey_is_scaled_to_8_bits(path, used, stored, command):
    image = wrap_frames(GREY, 0.3)
    image.set_pixel_data(GREY.astype(np.uint16) << (used - 8), "MONOCHROME2", stored)
    assert error(by_dcmtk(command, save(image, path)), GREY) == 0


@pytest.mark.parametrize("keyword", ["BitsStored", "PixelRepresentation"])
def test_an_empty_attribute_with_one_usual_value_costs_nothing(path, keyword):
    pixels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(next(read_frames(save(wrap_frames(pixels, 0.3, **{keyword: None}), path), [1])), pixels)


def test_implicit_vr_in_a_file_that_says_explicit(path):
    dcmwrite(path, wrap_frames(GREY, 0.3), implicit_vr=True, little_endian=True, force_encoding=True)
    assert error(path, GREY) == 0


def test_any_frame_is_read_without_the_others(path):
    streams = [jpeg_stream(frame) for frame in CLIP]
    streams[1] = b"\xff\xd8 not a picture \xff\xd9"
    save(with_streams(wrap_frames(CLIP, 0.3), streams, has_bot=False), path)
    assert np.abs(np.array(list(read_frames(path, [4, 1])), int) - CLIP[[3, 0]]).mean() < 3


@pytest.mark.parametrize("syntax", [uid.MPEG2MPML, uid.MPEG4HP41, uid.HEVCMP51])
def test_video_is_out_of_scope(path, syntax):
    with pytest.raises(OutOfScope, match="video"):
        decoded(save(with_streams(wrap_frames(CLIP, 0.3), [bytes(100)], syntax), path))


@pytest.mark.parametrize("command", ["dcmconv", "dcmcrle", "dcmcjpeg +eb", "dcmcjpeg +e1", "dcmcjpls"])
def test_pixels_cut_short_are_never_padded_out(path, command):
    path.write_bytes(by_dcmtk(command, save(wrap_frames(GREY, 0.3), path)).read_bytes()[:-900])
    with pytest.raises(UnreadableImage, match="cut short"):
        decoded(path)


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("size", [(127, 95), (48, 64), (190, 254)])
def test_a_stream_of_another_size_than_its_header_is_refused(path, syntax, size):
    """An archive that resized it left the scale as it was."""
    image = wrap_frames(GREY, 0.3)
    if syntax == uid.JPEGBaseline8Bit:
        with_streams(image, [jpeg_stream(GREY)])
    else:
        image.compress(syntax)
    image.Rows, image.Columns = size
    with pytest.raises(UnreadableImage, match="not as the header describes"):
        decoded(save(image, path))


@pytest.mark.parametrize("size", [(48, 64), (95, 126), (96, 127)])
def test_plain_pixels_of_another_size_than_their_header_are_refused(path, size):
    with pytest.raises(UnreadableImage, match="not as the header describes"):
        decoded(save(wrap_frames(GREY, 0.3, Rows=size[0], Columns=size[1]), path))


@pytest.mark.parametrize("padding", [2, 128, 1024])
def test_padding_after_the_pixels_is_harmless(path, padding):
    image = wrap_frames(GREY, 0.3)
    image.PixelData += bytes(padding)
    assert error(save(image, path), GREY) == 0


def test_a_failing_disk_is_not_taken_for_a_damaged_image(path):
    class Disk(BytesIO):
        failing = False

        def read(self, *size):
            if self.failing:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(*size)

    image = ImageFile(disk := Disk(save(wrap_frames(GREY, 0.3), path).read_bytes()))
    disk.failing = True
    with pytest.raises(OSError, match="Input/output"):
        image.frame(1)


@pytest.mark.parametrize("picture", PICTURES)
def test_wrapped_pixels_are_a_valid_object(path, picture):
    save(wrap_frames(PICTURES[picture], (0.2, 0.3)), path)
    assert np.array_equal(pixel_array(path), PICTURES[picture])
    (region,) = dcmread(path).SequenceOfUltrasoundRegions
    assert (region.PhysicalDeltaX, region.PhysicalDeltaY) == pytest.approx((0.02, 0.03))
    checked = subprocess.run([program("dciodvfy", "dicom3tools"), path], capture_output=True, text=True)
    assert [line for line in checked.stderr.splitlines() if line.startswith("Error")] == []
