"""Input size limits. docs/using.md and docs/video.md state the same values."""

MAX_TEXT_CHARACTERS = 30_000
MAX_IMAGE_BYTES = 100_000_000
MAX_IMAGE_PIXELS = 120_000_000
MAX_MEDIA_COUNT = 10  # Images and videos per post.
MAX_VIDEO_BYTES = 500_000_000
MAX_VIDEO_SECONDS = 600
MAX_VIDEO_FRAMES = 150_000  # MAX_VIDEO_SECONDS at 250 frames per second.
MAX_VIDEO_PIXELS = 10_000_000  # Per frame.
MAX_TABLE_BYTES = 500_000_000
MAX_TABLE_ROWS = 1_000_000
MAX_TABLE_COLUMNS = 1_000
MAX_UNPACKED_BYTES = 500_000_000  # Of a workbook or a Parquet file.

# Through the page and the API:
MAX_PAGE_TABLE_ROWS = 10_000
MAX_REQUEST_BYTES = 32_000_000  # Of JSON, an inline base64 photo included.
MAX_UPLOAD_BYTES = 2_000_000_000  # Of all the files in one upload; each has its own limit.
MAX_QUEUE_LENGTH = 64
