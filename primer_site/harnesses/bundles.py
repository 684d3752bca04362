"""Reading a harness's files. What needs the database is checked later, by saving each definition."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError

from primer_site.core.formats.interpolation import strings_in
from primer_site.core.formats.yaml_files import YamlError, read_yaml
from primer_site.core.ids import validate_id
from primer_site.harnesses import limits
from primer_site.harnesses.kinds import KINDS, Kind
from primer_site.harnesses.parameters import Parameter, references
from primer_site.harnesses.problems import File, HarnessError, Problem, refuse_if_any
from primer_site.harnesses.skill_folders import read_skills
from primer_site.harnesses.sources import MANIFESTS, intended_folder

ParameterName = Annotated[str, pydantic.Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=200)]
SHAPE_WORDS = {
    "missing": "This field is required.",
    "extra_forbidden": "There is no such field here.",
    "model_type": "Give fields, such as `kind: secret`.",
    "string_pattern_mismatch": "Use lowercase letters, digits and underscores, starting with a letter.",
}


class Manifest(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)

    id: str
    description: str = pydantic.Field("", max_length=limits.MAX_DESCRIPTION_LENGTH)
    parameters: dict[ParameterName, Parameter] = pydantic.Field({}, max_length=limits.MAX_PARAMETERS)


@dataclass(frozen=True)
class Item:
    """One definition, with its parameters not yet filled in."""

    kind: Kind
    id: str
    values: dict[str, Any]
    file: File

    @property
    def mention(self) -> str:
        return self.kind.model(id=self.id).mention


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    items: list[Item]


def read_bundle(contents: Mapping[str, bytes]) -> Bundle:
    if not (manifest_name := next((name for name in MANIFESTS if name in contents), None)):
        raise HarnessError(Problem(f"There is no {MANIFESTS[0]} at the top of this folder.", "source"))
    skills, yaml_files = read_skills(contents)
    files = _parse(yaml_files) | skills
    manifest = _read_manifest(files.pop(manifest_name))
    kinds = {kind.folder: kind for kind in KINDS}
    items: dict[str, Item] = {}
    problems = []
    for name, file in files.items():
        path, values = PurePosixPath(name), _given(file)
        if not (kind := kinds.get(path.parts[0])):
            remedy = f"Move it to {folder}/." if (folder := intended_folder(path.parts[0])) else "Remove it."
            problems.append(Problem(f"This file would not be read. {remedy}", file=name))
            continue
        item = Item(kind, str(values.pop("id", path.stem)), values, file)
        if twin := items.get(item.mention):
            problems.append(file.problem(("id",), f"{twin.file.name} defines {item.mention} too."))
        items[item.mention] = item
        problems += [*_id_problems(file, item.id), *_field_problems(item, manifest.parameters)]
    if not files:
        problems.append(Problem(f"It defines nothing. Put YAML files in {', '.join(kinds)}.", file=manifest_name))
    refuse_if_any(problems)
    return Bundle(manifest, list(items.values()))


def _parse(contents: Mapping[str, bytes]) -> dict[str, File]:
    files, problems = {}, []
    for name, content in contents.items():
        try:
            files[name] = File(name, read_yaml(content))
        except YamlError as error:
            problems.append(Problem(error.detail, file=name, line=error.line))
        else:
            if not isinstance(files[name].document.value, dict):
                problems.append(files[name].problem((), "A file holds one definition, as lines of `field: value`."))
    refuse_if_any(problems)
    return files


def _given(file: File) -> dict[str, Any]:
    """A field with nothing after its colon counts as left out."""
    return {name: value for name, value in file.document.value.items() if value is not None}


def _read_manifest(file: File) -> Manifest:
    try:
        manifest = Manifest.model_validate(_given(file))
    except pydantic.ValidationError as error:
        found = ((each["loc"][:3], SHAPE_WORDS.get(each["type"], f"{each['msg']}.")) for each in error.errors())
        raise HarnessError(
            *(file.problem(tuple(part for part in path if part != "[key]"), words) for path, words in found)
        ) from None
    problems = list(_id_problems(file, manifest.id))
    providers = [name for name, parameter in manifest.parameters.items() if parameter.kind == "provider"]
    for name, parameter in manifest.parameters.items():
        if parameter.kind == "model" and parameter.provider not in providers:
            problems.append(file.problem(("parameters", name, "provider"), "Name a parameter of the kind provider."))
        if parameter.kind == "secret" and parameter.default:
            problems.append(file.problem(("parameters", name, "default"), "A secret does not belong in a file."))
    refuse_if_any(problems)
    return manifest


def _id_problems(file: File, given: str) -> Iterator[Problem]:
    try:
        validate_id(given)
    except ValidationError as error:
        origin = "" if "id" in file.document.value else " With no id field, the id is the file's name."
        yield file.problem(("id",), error.messages[0] + origin)


def _field_problems(item: Item, declared: Mapping[str, Parameter]) -> Iterator[Problem]:
    for name in item.values:
        if name not in item.kind.fields:
            meant = "".join(f" Did you mean {close}?" for close in get_close_matches(name, item.kind.fields, 1))
            yield item.file.problem((name,), f"There is no such field in {item.kind.folder}.{meant}")
    for path, text in strings_in(item.values):
        for name in references(text):
            if name not in declared:
                yield item.file.problem(path, f"{MANIFESTS[0]} declares no parameter {name}.")
            elif declared[name].kind == "secret" and path[0] not in item.kind.fields_for_secrets:
                detail = f"This field is shown to people or models, so the secret {name} cannot go in it."
                yield item.file.problem(path, detail)
