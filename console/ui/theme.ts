import { type CSSVariablesResolver, createTheme } from '@mantine/core';

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: 7,
  defaultRadius: 'md',
  respectReducedMotion: true,
  headings: { fontWeight: '600' },
  colors: {
    dark: [
      '#dde1ea',
      '#b9bfcd',
      '#98a0b3',
      '#6b7488',
      '#323949',
      '#2a303e',
      '#212632',
      '#191d27',
      '#12151d',
      '#0d0f15',
    ],
  },
});

/** The library's own grey is too pale to read on white. */
export const colours: CSSVariablesResolver = () => ({
  variables: {},
  light: { '--mantine-color-dimmed': '#5f6877', '--mantine-color-placeholder': '#737c8c' },
  dark: { '--mantine-color-placeholder': '#8890a3' },
});
