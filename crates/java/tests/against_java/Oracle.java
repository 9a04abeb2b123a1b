import java.io.*;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.charset.*;
import java.text.SimpleDateFormat;
import java.util.*;
import java.util.regex.*;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;

/** Answers one question a line. Each word of a question, and each answer, is UTF-8 in hex. */
public class Oracle {
  static final HexFormat HEX = HexFormat.of();

  public static void main(String[] args) throws IOException {
    Locale.setDefault(Locale.US);
    var in = new BufferedReader(new InputStreamReader(System.in));
    var out = new PrintWriter(new BufferedOutputStream(System.out));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ", -1);
      Arrays.setAll(words, i -> new String(HEX.parseHex(words[i]), StandardCharsets.UTF_8));
      String answer;
      try {
        answer = String.valueOf(answer(words));
      } catch (OutOfReads e) {
        answer = "gave up";
      } catch (Exception e) {
        answer = "error";
      }
      out.println(HEX.formatHex(answer.getBytes(StandardCharsets.UTF_8)));
    }
    out.flush();
  }

  static Object answer(String[] q) throws Exception {
    return switch (q[0]) {
      case "regex" -> regex(Pattern.compile(q[1]), q[2]);
      case "replace" -> q[2].replaceAll(q[1], q[3]);
      case "zone" -> zone(q[1], Long.parseLong(q[2]));
      case "format" -> format(q[1], Long.parseLong(q[2]), q[3]);
      case "joda" -> DateTimeFormat.forPattern(q[1]).withZone(DateTimeZone.forID(q[3])).parseMillis(q[2]);
      case "charset" -> Charset.forName(q[1]).name();
      case "aliases" -> String.join(" ", Charset.forName(q[1]).aliases());
      case "encode" -> HEX.formatHex(q[2].getBytes(q[1]));
      case "decode" -> decode(Charset.forName(q[1]), HEX.parseHex(q[2]), q[3]);
      case "order" -> order(Arrays.copyOfRange(q, 1, q.length));
      case "host" -> host(InetAddress.getLocalHost());
      default -> throw new Error("unknown question " + q[0]);
    };
  }

  static String regex(Pattern pattern, String text) {
    Matcher matcher = pattern.matcher(new Rationed(text, new int[] {5_000_000}));
    var out = new StringBuilder(matcher.matches() + " ");
    if (matcher.reset().find()) {
      for (int i = 0; i <= matcher.groupCount(); i++) {
        boolean unset = matcher.start(i) < 0;
        out.append(unset ? "- " : offset(text, matcher.start(i)) + ".." + offset(text, matcher.end(i)) + " ");
      }
    }
    String[] pieces = pattern.split(text);
    return out + matcher.replaceAll("<$0>") + " " + pieces.length + String.join(";", pieces);
  }

  static class OutOfReads extends RuntimeException {}

  /** Java puts no limit on backtracking, and a random regex can keep it busy for hours. */
  record Rationed(String text, int[] readsLeft) implements CharSequence {
    public char charAt(int index) {
      if (readsLeft[0]-- == 0) {
        throw new OutOfReads();
      }
      return text.charAt(index);
    }

    public int length() {
      return text.length();
    }

    public CharSequence subSequence(int start, int end) {
      return text.substring(start, end);
    }

    public String toString() {
      return text;
    }
  }

  static int offset(String text, int index) {
    return text.substring(0, index).getBytes(StandardCharsets.UTF_8).length;
  }

  static Object zone(String id, long millis) {
    TimeZone zone = TimeZone.getTimeZone(id);
    boolean fellBack = zone.getID().equals("GMT") && !Set.of("GMT", "GMT0").contains(id);
    return fellBack ? "error" : zone.getOffset(millis) / 1000;
  }

  static String format(String pattern, long millis, String zone) {
    var format = new SimpleDateFormat(pattern);
    format.setTimeZone(TimeZone.getTimeZone(zone));
    return format.format(new Date(millis));
  }

  static Object decode(Charset charset, byte[] raw, String policy) throws CharacterCodingException {
    CodingErrorAction action = switch (policy) {
      case "Replace" -> CodingErrorAction.REPLACE;
      case "Ignore" -> CodingErrorAction.IGNORE;
      default -> CodingErrorAction.REPORT;
    };
    return charset.newDecoder().onMalformedInput(action).onUnmappableCharacter(action).decode(ByteBuffer.wrap(raw));
  }

  static Object order(String[] keys) {
    var map = new HashMap<String, Integer>();
    for (int i = 0; i < keys.length; i++) {
      map.put(keys[i], map.getOrDefault(keys[i], i));
    }
    return map.values();
  }

  static String host(InetAddress host) {
    return host.getHostName() + " " + host.getHostAddress() + " " + host.getCanonicalHostName();
  }
}
