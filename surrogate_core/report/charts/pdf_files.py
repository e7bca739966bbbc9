"""Writes charts as PDF files, in forked processes. They are most of what a report costs."""

import multiprocessing
import signal
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import matplotlib.backends.backend_pdf  # or each process would import it for itself
from fontTools import subset
from matplotlib import font_manager

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.report.charts.chart import Chart, Palette
from surrogate_core.report.charts.to_matplotlib import STYLE, as_matplotlib
from surrogate_core.system.processes import PARENT_DEATH_SIGNAL, set_process_option

MOST_PROCESSES = 8
USUAL_CHARACTERS = "".join(map(chr, range(0x20, 0x7F))) + "−–…×·±τ≤≥"
_SMALL_FONT = "usual characters"


@contextmanager
def writing_pdfs(
    charts: Mapping[Path, Chart], palette: Palette, cores: int, scratch: Path
) -> Iterator[None]:
    """Write each chart to its file while the block runs, and wait for them at its end."""
    processes, font = max(min(cores, len(charts), MOST_PROCESSES), 1), _small_font(scratch)
    fork = multiprocessing.get_context("fork")  # a new interpreter would spend a second on imports
    pool = ProcessPoolExecutor(processes, fork, _start, (font,))
    try:
        written = [pool.submit(_write_pdf, chart, palette, path) for path, chart in charts.items()]
        yield
        for each in written:
            each.result()
    except BrokenExecutor:
        raise RunError(f"A process that drew the report's figures was killed. {GO_ON}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _small_font(folder: Path) -> Path:
    """Write the usual characters of Matplotlib's font as a font of their own, and return its file.

    Each PDF embeds the characters that it uses. To cut them from a whole font takes longer than to
    draw the figure.
    """
    options = subset.Options(layout_features=[], legacy_kern=True, glyph_names=True, font_number=0)
    options.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "FFTM"]
    whole = font_manager.findfont(font_manager.FontProperties())
    with subset.load_font(str(whole), options) as font:
        (subsetter := subset.Subsetter(options)).populate(text=USUAL_CHARACTERS)
        subsetter.subset(font)
        font.save(path := folder / "small-font")
    return path


def _start(font: Path) -> None:
    set_process_option(PARENT_DEATH_SIGNAL, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends them, with no traceback
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    warnings.filterwarnings("ignore", "Glyph .* missing|.* no positive values")
    entry = font_manager.FontEntry(fname=str(font), name=_SMALL_FONT)
    font_manager.fontManager.ttflist.append(entry)
    # Other characters come from the fonts that follow.
    families = [_SMALL_FONT, *matplotlib.rcParams["font.family"]]
    matplotlib.rcParams.update(STYLE | {"font.family": families})  # type: ignore[arg-type]


def _write_pdf(chart: Chart, palette: Palette, path: Path) -> None:
    as_matplotlib(chart, palette).savefig(path, metadata={"CreationDate": None})
