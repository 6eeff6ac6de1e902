import com.pixelmed.validate.DicomSRValidator;

/** Prints PixelMed's verdict on each file, after a form feed. */
public class ValidateReports {
    public static void main(String[] paths) throws Exception {
        DicomSRValidator validator = new DicomSRValidator();
        for (String path : paths) {
            System.out.print("\f" + validator.validate(path));
        }
    }
}
