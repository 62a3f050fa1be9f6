"""The components of A2UI 0.8's standard catalog.

A plain value where a bound one belongs, and a plain list of children, can mean only one thing.
They are taken, and stored in the specification's form.
"""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from openclaw import Value, did_you_mean

Id = Annotated[str, Field(min_length=1, max_length=200)]
Pointer = Annotated[str, Field(max_length=500)]
Alignment = Literal["start", "center", "end", "stretch"]

_LITERALS = {
    str: "literalString",
    int: "literalNumber",
    float: "literalNumber",
    bool: "literalBoolean",
    list: "literalArray",
}


class A2uiModel(Value):
    """The strict base of A2UI's models. An unknown key gets an error that lists the known ones."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)
    one_of_error: ClassVar[str] = ""
    """If set, exactly one optional field must be given, and this is the error otherwise."""

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return given

    @model_validator(mode="after")
    def _one_of(self) -> Self:
        fields = type(self).model_fields
        given = (value is not None and not fields[name].is_required() for name, value in self)
        if self.one_of_error and sum(given) != 1:
            raise ValueError(self.one_of_error)
        return self

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        given = cls.expand_shorthand(given)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, dict):
            raise ValueError(f"expected an object with {', '.join(known)}")
        if unknown := [key for key in given if key not in known]:
            hint = did_you_mean(unknown[0][:60], known)
            raise ValueError(f"unknown key {unknown[0][:60]!r}.{hint} Keys: {', '.join(known)}")
        return given


class BoundValue(A2uiModel):
    """A literal, a path into the surface's data, or both."""

    path: Pointer | None = None

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {_LITERALS[type(given)]: given} if type(given) in _LITERALS else given

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        given = self.to_json().keys()
        if not given or len(given - {"path"}) > 1:
            raise ValueError("give a path, one literal, or both")
        return self


class BoundText(BoundValue):
    literal_string: str | None = None


class BoundNumber(BoundValue):
    literal_number: int | float | None = None


class BoundFlag(BoundValue):
    literal_boolean: bool | None = None


class BoundList(BoundValue):
    literal_array: list[str] | None = None


class BoundAny(BoundText, BoundNumber, BoundFlag):
    pass


class ChildTemplate(A2uiModel):
    component_id: Id
    data_binding: Pointer


class Children(A2uiModel):
    explicit_list: list[Id] | None = None
    template: ChildTemplate | None = None

    one_of_error = "give either explicitList or template"

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {"explicitList": given} if isinstance(given, list) else given


class TextProps(A2uiModel):
    text: BoundText
    usage_hint: Literal["h1", "h2", "h3", "h4", "h5", "caption", "body"] | None = None


class ImageProps(A2uiModel):
    url: BoundText
    alt_text: BoundText | None = None
    fit: Literal["contain", "cover", "fill", "none", "scale-down"] | None = None
    usage_hint: (
        Literal["icon", "avatar", "smallFeature", "mediumFeature", "largeFeature", "header"] | None
    ) = None


class IconProps(A2uiModel):
    name: BoundText


class VideoProps(A2uiModel):
    url: BoundText


class AudioPlayerProps(A2uiModel):
    url: BoundText
    description: BoundText | None = None


class RowOrColumnProps(A2uiModel):
    children: Children
    distribution: (
        Literal["start", "center", "end", "spaceBetween", "spaceAround", "spaceEvenly"] | None
    ) = None
    alignment: Alignment | None = None


class ListProps(A2uiModel):
    children: Children
    direction: Literal["vertical", "horizontal"] | None = None
    alignment: Alignment | None = None


class CardProps(A2uiModel):
    child: Id


class TabItem(A2uiModel):
    title: BoundText
    child: Id


class TabsProps(A2uiModel):
    tab_items: list[TabItem] = Field(min_length=1)


class DividerProps(A2uiModel):
    axis: Literal["horizontal", "vertical"] | None = None


class ModalProps(A2uiModel):
    entry_point_child: Id
    content_child: Id


class ContextEntry(A2uiModel):
    key: Id
    value: BoundAny


class ButtonAction(A2uiModel):
    name: Id
    context: list[ContextEntry] | None = None


class ButtonProps(A2uiModel):
    child: Id
    action: ButtonAction
    primary: bool | None = None


class CheckBoxProps(A2uiModel):
    label: BoundText
    value: BoundFlag


class TextFieldProps(A2uiModel):
    label: BoundText
    text: BoundText | None = None
    text_field_type: Literal["date", "longText", "number", "shortText", "obscured"] | None = None
    validation_regexp: Pointer | None = None


class DateTimeInputProps(A2uiModel):
    value: BoundText
    label: BoundText | None = None
    enable_date: bool | None = None
    enable_time: bool | None = None


class ChoiceOption(A2uiModel):
    label: BoundText
    value: str


class MultipleChoiceProps(A2uiModel):
    selections: BoundList
    options: list[ChoiceOption]
    label: BoundText | None = None
    max_allowed_selections: int | None = Field(default=None, ge=1)
    # Editions of the 0.8 catalog differ in which of these two names they use.
    type: Literal["checkbox", "chips"] | None = None
    variant: Literal["checkbox", "chips"] | None = None
    filterable: bool | None = None


class SliderProps(A2uiModel):
    value: BoundNumber
    label: BoundText | None = None
    min_value: int | float = 0
    max_value: int | float = 100

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min_value >= self.max_value:
            raise ValueError("minValue must be below maxValue, which is 100 unless given")
        return self


class Component(A2uiModel):
    """One component: its type is the only key, and its properties are the value."""

    text: TextProps | None = Field(default=None, alias="Text")
    image: ImageProps | None = Field(default=None, alias="Image")
    icon: IconProps | None = Field(default=None, alias="Icon")
    video: VideoProps | None = Field(default=None, alias="Video")
    audio_player: AudioPlayerProps | None = Field(default=None, alias="AudioPlayer")
    row: RowOrColumnProps | None = Field(default=None, alias="Row")
    column: RowOrColumnProps | None = Field(default=None, alias="Column")
    list: ListProps | None = Field(default=None, alias="List")
    card: CardProps | None = Field(default=None, alias="Card")
    tabs: TabsProps | None = Field(default=None, alias="Tabs")
    divider: DividerProps | None = Field(default=None, alias="Divider")
    modal: ModalProps | None = Field(default=None, alias="Modal")
    button: ButtonProps | None = Field(default=None, alias="Button")
    check_box: CheckBoxProps | None = Field(default=None, alias="CheckBox")
    text_field: TextFieldProps | None = Field(default=None, alias="TextField")
    date_time_input: DateTimeInputProps | None = Field(default=None, alias="DateTimeInput")
    multiple_choice: MultipleChoiceProps | None = Field(default=None, alias="MultipleChoice")
    slider: SliderProps | None = Field(default=None, alias="Slider")

    one_of_error = 'name exactly one type, as in {"Text": {"text": ...}}'
