#include "ui/bar.h"

void bar_put(struct line *line, enum role role, double fraction, int width)
{
	static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	int left = (int)(CLAMP(fraction, 0, 1) * width * 8 + 0.5);

	for (int column = 0; column < width; column++, left -= 8)
		line_put(line, role, eighths[CLAMP(left, 0, 8)]);
}

void bar_put_level(struct line *line, enum role role, double fraction, bool floor)
{
	static const char *const levels[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };

	line_put(line, role,
		 fraction > 0 || floor ? levels[(int)(CLAMP(fraction, 0, 1) * 6 + 0.5)] : " ");
}
