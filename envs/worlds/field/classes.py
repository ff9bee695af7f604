"""The paper's eleven classes, with the sky first, as the renderer needs."""

CLASS_NAMES = (
    "sky", "background", "road", "person", "vegetation", "building", "livestock", "obstacle",
    "pond", "soil", "pole",
)  # fmt: skip
SKY, BACKGROUND, ROAD, PERSON, VEGETATION, BUILDING, LIVESTOCK, OBSTACLE, POND, SOIL, POLE = range(
    11
)
