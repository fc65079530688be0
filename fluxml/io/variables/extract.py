"""One variable's values from one raw table: flags applied and the unit converted."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fluxml.data.names import key
from fluxml.data.options import DataOptions
from fluxml.data.table import DAY, is_annual
from fluxml.data.units import is_convertible, is_regional, is_same
from fluxml.io.format import PLAIN, look_up
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.schema import InputSchema
from fluxml.io.variables.doubts import Sample
from fluxml.io.variables.flags import failed_tests, filled_marks, suspect_marks
from fluxml.io.variables.plausibility import (
    Claim,
    UnitError,
    deficit_is_in_kilopascals,
    in_canonical_unit,
    sample_of,
    settled_unit,
)
from fluxml.io.variables.vocabulary import FLUXES, QUANTITIES, identify, unfilled


@dataclass
class ColumnData:
    """`unit` is that of `values`. `filled` is None if nothing marks any value."""

    parsed: ParsedTable
    column: str
    values: np.ndarray
    filled: np.ndarray | None
    unit: str
    source_unit: str
    failed: int = 0
    dropped: bool = False


@dataclass(frozen=True)
class Extractor:
    """`foreign` names, for a parsed table, a column that shows it not to be in plain metric units."""

    options: DataOptions
    layout: InputSchema | None
    foreign: dict[ParsedTable, str] = field(default_factory=dict)

    def judge_files(self, sources: Mapping[str, Mapping[ParsedTable, str]]) -> None:
        """Fill `foreign`."""
        for name in sources:
            if name not in QUANTITIES or not QUANTITIES[name].regional:
                continue
            for parsed, column in sources[name].items():
                if column not in parsed.columns.numbers:
                    continue
                claim = self._claim(name, parsed, column)
                try:
                    odd = is_regional(settled_unit(name, _sample(parsed, column), claim, ""))
                except UnitError:
                    odd = QUANTITIES[name].unit == "°C" and claim.by == "nobody"
                if odd:
                    self.foreign.setdefault(parsed, column)

    def piece(self, name: str, parsed: ParsedTable, column: str) -> ColumnData:
        if column not in parsed.columns.numbers:
            raise UnitError(
                parsed.columns.faults.get(column, f"'{column}' holds times or series, not a variable.")
            )
        piece = self._converted(name, parsed, column)
        if tests := failed_tests(parsed, column, self.options.max_flag):
            failed, piece.dropped = tests
            piece.failed = int(failed.sum())
            if piece.dropped:
                piece.values = np.where(failed, np.nan, piece.values)
        if parsed.raw.format.continued:
            self._continue(name, piece)
        if name == "NEE":
            self._add_storage(piece)
        elif name in QUANTITIES and name not in FLUXES:
            self._patch(name, piece)
        return piece

    def check_deficit(self, deficit: ColumnData, beside: dict[str, ColumnData]) -> None:
        """Correct a VPD in kPa that was read as hPa. Only the file's temperature and humidity can show that."""
        claim = self._claim("VPD", deficit.parsed, deficit.column)
        if "TA" not in beside or claim.by in ("user", "file") or not is_same(deficit.source_unit, "hPa"):
            return
        humidity = beside["RH"].values if "RH" in beside else None
        if deficit_is_in_kilopascals(deficit.values, beside["TA"].values, humidity):
            found = f"{_where(deficit.parsed, deficit.column)} is too small for a VPD in hPa at those temperatures."
            if claim.by == "model":
                raise UnitError(f"{found} State the unit in the header, as in 'VPD (kPa)'.")
            deficit.values = deficit.values * 10
            deficit.source_unit = "kPa"
            deficit.parsed.raw.notes.append(f"{found} It is read as kPa; data.units.VPD overrides that.")

    def _claim(self, name: str, parsed: ParsedTable, column: str) -> Claim:
        format = parsed.raw.format
        given = {key(label): unit for label, unit in self.options.units.items()}
        if unit := given.get(key(name)) or given.get(key(column)):
            return Claim(unit, "user")
        if unit := parsed.raw.units.get(column):
            return Claim(unit, "file")
        earlier = self.layout.variables.get(name) if self.layout else None
        alike = self.layout and format.name in (PLAIN, *self.layout.conventions.formats)
        if earlier and alike and earlier.source_unit and key(earlier.column) == key(column):
            return Claim(earlier.source_unit, "model")
        unit = look_up(format.daily_units, column) if parsed.step_seconds >= DAY else None
        if unit and format.networked and is_annual(parsed.step_seconds):
            unit = unit.replace("d-1", "y-1")
        unit = unit or look_up(format.units, column)
        usual = QUANTITIES[name].unit if name in QUANTITIES and QUANTITIES[name].assumed else ""
        if self.layout:
            return Claim(unit or usual, "model")
        return Claim(unit or usual, "format" if unit or format.networked else "nobody")

    def _converted(self, name: str, parsed: ParsedTable, column: str) -> ColumnData:
        values = parsed.columns.numbers[column]
        claim = self._claim(name, parsed, column)
        marks = filled_marks(parsed, column, self.options.max_fill_flag)
        where = _where(parsed, column)
        notes = parsed.raw.notes
        if (suspect := suspect_marks(parsed, column)) is not None and suspect.any():
            values = np.where(suspect, np.nan, values)
            notes.append(
                f"{where} has {suspect.sum():,} values that are flagged as suspect. They count as missing."
            )
        quantity = QUANTITIES.get(name)
        if quantity is None or (quantity.keeps_others and not is_convertible(claim.unit, quantity.unit)):
            return ColumnData(parsed, column, values, marks, claim.unit, claim.unit)
        unit = settled_unit(name, _sample(parsed, column), claim, where, self.foreign.get(parsed, ""))
        if unit != claim.unit:
            notes.append(
                f"{where} cannot be in {claim.unit}. It is read as {unit}; data.units.{name} overrides that."
            )
        elif claim.by == "format" and not is_same(unit, quantity.unit):
            notes.append(f"{name} is converted from {unit}, the unit of {parsed.raw.format.name} files.")
        values = in_canonical_unit(name, values, unit, parsed.lengths, where, notes)
        return ColumnData(parsed, column, values, marks, quantity.unit, unit)

    def _continue(self, name: str, piece: ColumnData) -> None:
        """Take the variable's other columns where this one is empty."""
        parsed = piece.parsed
        for column in parsed.columns.numbers:
            if column != piece.column and look_up(parsed.raw.format.names, column) == name:
                more = self._converted(name, parsed, column)
                holes = np.isnan(piece.values)
                piece.values = np.where(holes, more.values, piece.values)
                marks = [False if each.filled is None else each.filled for each in (more, piece)]
                piece.filled = np.where(holes, *marks)
                parsed.raw.notes.append(f"{name} is {piece.column}, continued in {column}.")

    def _add_storage(self, piece: ColumnData) -> None:
        """NEE is FC, the flux that passes the sensor, plus SC, what builds up in the air below it."""
        parsed = piece.parsed
        flux = re.fullmatch(r"fc((_pi)?(_\d.*)?)", key(piece.column))
        if not flux:
            return
        storages = [each for each in sorted(parsed.by_key) if re.fullmatch(r"sc(_pi)?(_\d.*)?", each)]
        of_same_sensor = f"sc{flux[1]}"
        if not storages:
            return
        column = parsed.by_key[of_same_sensor if of_same_sensor in storages else storages[0]]
        if np.isfinite(parsed.columns.numbers[column]).any():
            piece.values = piece.values + np.nan_to_num(self._converted("NEE", parsed, column).values)
            parsed.raw.notes.append(
                f"NEE is {piece.column} plus the storage {column}, where that was measured."
            )

    def _patch(self, name: str, piece: ColumnData) -> None:
        """Fill a weather variable's holes from its gap-filled copy. Fluxes keep theirs."""
        parsed = piece.parsed
        for column in parsed.columns.numbers:
            if column == piece.column or unfilled(column) != unfilled(piece.column):
                continue
            known = identify(column, parsed.raw.format)
            holes = np.isnan(piece.values) & np.isfinite(parsed.columns.numbers[column])
            if known and known.rank.last_resort and holes.any():
                try:
                    piece.values = np.where(holes, self._converted(name, parsed, column).values, piece.values)
                except UnitError:
                    continue
                piece.filled = holes if piece.filled is None else piece.filled | holes
                parsed.raw.notes.append(
                    f"Holes in {name} are filled from {column}, and marked as not measured."
                )


def _sample(parsed: ParsedTable, column: str) -> Sample:
    return sample_of(parsed.columns.numbers[column], parsed.series_count, parsed.step_seconds)


def _where(parsed: ParsedTable, column: str) -> str:
    return f"{parsed.raw.source}: the column '{column}'"
