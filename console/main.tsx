import './api/jitless.ts';
import '@mantine/core/styles.css';
import './ui/base.css';
import { MantineProvider } from '@mantine/core';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './api/queries.ts';
import { takeToken } from './api/token.ts';
import { App } from './app.tsx';
import { colours, theme } from './ui/theme.ts';

takeToken();
// Pasting a new link into an open tab changes only the part after the #, and loads nothing. So it keeps what was typed.
addEventListener('hashchange', ({ oldURL }) => {
  if (takeToken(URL.parse(oldURL)?.hash || undefined)) void queries.invalidateQueries();
});

createRoot(document.getElementById('root') as HTMLElement).render(
  <MantineProvider theme={theme} cssVariablesResolver={colours} defaultColorScheme="auto">
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>
  </MantineProvider>,
);
