"""The fluxes that can be filled, and all that differs between them."""

from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    factor: float  # turns one second of the flux into this unit


class Flux(NamedTuple):
    units: dict[str, Unit]  # of its sums, by the setting `unit`; the first is the default
    fluxnet: str  # the name of the filled flux in fluxnet.csv
    sign: int = 1  # the factor that makes the flux fall with light, like the NEE that the network learned
    despiked: bool = True
    filtered: bool = False  # by u*, unless the user says otherwise
    partitioned: bool = False
    evaporates: bool = False
    exchanged: bool = False  # a sum is a sink or a source


_CARBON = "gC m⁻²"
_ENERGY = {"MJ": Unit("MJ m⁻²", 1e-6)}
WATER = Unit("mm", 1)
FLUXES = {
    "NEE": Flux(
        {"gC": Unit(_CARBON, 12.011e-6), "gCO2": Unit("g CO₂ m⁻²", 44.01e-6)},
        "NEE_VUT_REF",
        filtered=True,
        partitioned=True,
        exchanged=True,
    ),
    "LE": Flux(_ENERGY, "LE_F", sign=-1, evaporates=True),
    "H": Flux(_ENERGY, "H_F", sign=-1),
    # Methane comes in real bursts, so it is not despiked.
    "FCH4": Flux({"gC": Unit(_CARBON, 12.011e-9)}, "FCH4_F", despiked=False, exchanged=True),
}
