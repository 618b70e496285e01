"""The page's styles and scripts. Nothing is loaded from another host."""

import gradio as gr

from gramufen.ui.render import STATIC_DIRECTORY

FONTS = ["system-ui", "Segoe UI", "Roboto", "Noto Sans", "sans-serif"]
# Gradio's components take their colors from static/base.css, in light and dark mode alike.
COLOR_VARIABLES = {
    "body_background_fill": "--page",
    "background_fill_primary": "--card",
    "background_fill_secondary": "--inset",
    "block_background_fill": "--card",
    "input_background_fill": "--inset",
    "body_text_color": "--text",
    "body_text_color_subdued": "--text-muted",
    "input_placeholder_color": "--text-muted",
    "block_info_text_color": "--text-muted",
    "block_label_text_color": "--text",
    "block_title_text_color": "--text",
    "border_color_primary": "--border",
    "button_primary_background_fill": "--text",
    "button_primary_background_fill_hover": "--accent",
    "button_primary_border_color": "--text",
    "button_primary_text_color": "--card",
    "button_secondary_background_fill": "--card",
    "button_secondary_background_fill_hover": "--inset",
    "button_secondary_border_color": "--border",
    "button_secondary_text_color": "--text",
    "checkbox_label_background_fill": "--card",
    "checkbox_border_color": "--text-muted",
    "checkbox_background_color_selected": "--selected",
    "checkbox_border_color_selected": "--selected",
}


def create_theme() -> gr.themes.Base:
    colors = {
        name + suffix: f"var({variable})"
        for name, variable in COLOR_VARIABLES.items()
        for suffix in ("", "_dark")
    }
    theme = gr.themes.Base(neutral_hue="stone", font=FONTS, font_mono=["monospace"])
    return theme.set(
        **colors,
        color_accent="var(--text)",
        input_border_width="1px",
        button_border_width="1px",
        block_radius="10px",
        block_title_text_weight="600",
        block_label_text_weight="600",
        layout_gap="10px",
    )


def build_head() -> str:
    """Inline every stylesheet and script in static/. Gradio's `css` option would rewrite rules."""
    styles = [f"<style>{source}</style>" for source in _read_sources("*.css")]
    scripts = [f'<script type="module">{source}</script>' for source in _read_sources("*.js")]
    return "".join(styles + scripts)


def _read_sources(pattern: str) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted(STATIC_DIRECTORY.glob(pattern))]
