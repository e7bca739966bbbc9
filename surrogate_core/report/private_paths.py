"""Removes absolute paths from the results before they become a report, which others will see."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

_PART = r"""[^\s/'"`,;:()\[\]{}<>]+"""
# Not after a word, as in m/s, nor after the slash of a URL, nor in a closing tag.
_FOLDERS = re.compile(rf"(?<![\w/.…~<)\]}}*])/(?!/)((?:{_PART}/)+)")
_JSON_ATTRIBUTES = ("causes", "problems", "params", "sweep")


def shortener(folders: Iterable[Path]) -> Callable[..., str]:
    """Return a function that makes `/home/me/lab/mesh.dat` read `…/mesh.dat` in a text.

    `folders` are known folders, which are recognised even with spaces in their names.
    """
    known = sorted({str(each) for each in folders if len(each.parts) > 2}, key=len, reverse=True)

    def shorten(text: str, kept: int = 0) -> str:
        if "/" not in text:
            return text
        for folder in known:
            text = re.sub(rf"(?<![\w/.]){re.escape(folder)}(?![\w.-])", "…", text)
        return _FOLDERS.sub(lambda found: "/".join(["…", *found[1].split("/")[-kept - 1 :]]), text)

    return shorten


def without_absolute_paths(tree: xr.DataTree, folders: Iterable[Path]) -> xr.DataTree:
    """Return a copy of the results whose texts have been through `shortener`."""
    plain, groups = shortener(folders), {}
    apart = _problem_texts(tree, plain)

    def shorten(text: str) -> str:
        return apart.get(text) or plain(text)

    for node in tree.subtree:
        group = node.to_dataset(inherit=False).copy()
        for name in group.attrs.keys() & _JSON_ATTRIBUTES:
            group.attrs[name] = json.dumps(_in_texts(json.loads(group.attrs[name]), shorten))
        if "problems" in group.attrs:
            facts = json.loads(group.attrs["problems"])
            group.attrs["problems"] = json.dumps({shorten(k): each for k, each in facts.items()})
        for key, each in group.coords.items():
            if each.dims == ("problem",) and each.dtype.kind in "UTO":
                renamed = np.array(list(map(shorten, each.values.tolist())))
                group = group.assign_coords({key: ("problem", renamed, each.attrs)})
        if "study" in group.attrs:
            group.attrs["study"] = shorten(group.attrs["study"])
        for name in {"message", "cv_message", "warnings"} & set(map(str, group.data_vars)):
            texts, places = np.unique(group[name].values, return_inverse=True)
            shortened = np.array([shorten(text) for text in texts], dtype=object)
            group[name] = group[name].copy(data=shortened[places].reshape(group[name].shape))
        for name in [*group.attrs.get("swept", []), *{"label"} & set(map(str, group.coords))]:
            if group[name].dtype.kind in "UTO":
                values = _distinct(group[name].values.tolist(), plain)
                group = group.assign_coords({name: group[name].copy(data=np.array(values))})
        groups[node.path] = group
    return xr.DataTree.from_dict(groups)


def _problem_texts(tree: xr.DataTree, shorten: Callable[[str, int], str]) -> dict[str, str]:
    """Return the short forms of the problems' labels and settings, which must stay distinct."""
    texts = [
        text
        for node in tree.children.values()
        for label, facts in json.loads(node.attrs["problems"]).items()
        for text in (label, *facts.get("coordinates", {}).values())
        if isinstance(text, str) and "/" in text
    ]
    return dict(zip(texts, _distinct(texts, shorten), strict=True)) if texts else {}


def _in_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with `change` applied to every string in it."""
    if isinstance(value, dict):
        return {name: _in_texts(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _distinct(labels: list[str], shorten: Callable[[str, int], str]) -> list[str]:
    """Return the labels shortened, with as many folders kept as it takes to tell them apart."""
    for kept in range(max(label.count("/") for label in labels) + 1):
        if len(set(short := [shorten(label, kept) for label in labels])) == len(set(labels)):
            return short
    return labels
